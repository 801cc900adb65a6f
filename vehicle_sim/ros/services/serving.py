"""Offering a service of simulation_interfaces, with its result codes."""

from collections.abc import Callable
from typing import Any

from simulation_interfaces.msg import Result

from vehicle_sim.errors import UserError
from vehicle_sim.ros.runner import Runner


class RequestError(UserError):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def serve(runner: Runner, service: type, handler: Callable[[Any, Any], None]) -> None:
    """Offer a service under its handler's name. A UserError becomes its result."""

    def answer(request: Any, response: Any) -> Any:
        result = Result(result=Result.RESULT_OK)
        try:
            with runner.lock:
                handler(request, response)
        except UserError as error:
            code = getattr(error, 'code', Result.RESULT_OPERATION_FAILED)
            result = Result(result=code, error_message=str(error))
        if hasattr(response, 'result'):
            response.result = result
        return response

    runner.node.create_service(service, handler.__name__, answer)


def check_frame(runner: Runner, header: Any) -> None:
    """Poses come in the map frame, which the interface calls world."""
    frame, ours = header.frame_id, runner.world.settings.frames.map
    if frame.lstrip('/') not in ('', 'world', ours):
        raise UserError(f'the frame is {frame!r:.80}; it must be {ours} or empty')
