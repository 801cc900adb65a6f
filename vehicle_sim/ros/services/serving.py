"""Offering a service of simulation_interfaces, with its result codes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from simulation_interfaces.msg import Result

from vehicle_sim.errors import UserError
from vehicle_sim.ros.runner import Runner

# Wall seconds between two log lines about one service that keeps failing.
_FAILURE_EVERY = 5.0


class RequestError(UserError):
    """A request that is refused with one of the interface's result codes, which is `code`."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


def serve(runner: Runner, service: type, handler: Callable[[Any, Any], None]) -> None:
    """Offer a service under its handler's name.

    Args:
        runner: Its lock is held while the handler runs.
        service: The service's type.
        handler: Fills in the response to a request. Any error that it raises becomes the result
            code and message, so that no request can stop the node.
    """

    def answer(request: Any, response: Any) -> Any:
        result = Result(result=Result.RESULT_OK)
        try:
            with runner.lock:
                handler(request, response)
        except Exception as error:
            code = (
                error.code if isinstance(error, RequestError) else Result.RESULT_OPERATION_FAILED
            )
            # It may echo the request, and ROS can send only UTF-8.
            text = str(error).encode(errors='backslashreplace').decode()
            if not isinstance(error, UserError):
                text = f'{handler.__name__} failed with {type(error).__name__}: {text}'
                runner.reporter.warn(text, _FAILURE_EVERY, handler.__name__)
            result = Result(result=code, error_message=text)
        if hasattr(response, 'result'):
            response.result = result
        return response

    runner.node.create_service(service, handler.__name__, answer)


@contextmanager
def refused_as(code: int) -> Iterator[None]:
    """Give a UserError from the block this result code."""
    try:
        yield
    except UserError as error:
        raise RequestError(code, str(error)) from None


def check_frame(runner: Runner, header: Any) -> None:
    """Raise a UserError unless a header is in the map frame, which the interface calls world."""
    frame, ours = header.frame_id, runner.world.settings.frames.map
    if frame.lstrip('/') not in ('', 'world', ours):
        raise UserError(f'the frame is {frame!r:.80}; it must be {ours} or empty')
