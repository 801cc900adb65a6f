"""The barrier that needs no process id: a node answers requests only between its callbacks.

It misses what goes on in a node's other threads.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import NoReturn

from rcl_interfaces.srv import GetParameterTypes
from rclpy.node import Node

from vehicle_sim.ros.lockstep.graph import Graph

# An executor may serve one request just before the callback that it was about to run.
_ANSWERS_NEEDED = 2
# Wall seconds before a request is sent again, since one to a node that is just starting gets lost.
_RESEND_AFTER = 0.3


def _service_of(name: str) -> str:
    return f'{name}/get_parameter_types'


class _Caller:
    """Asks one node. It counts sequence numbers, since futures would double the cost."""

    def __init__(self, node: Node, name: str, on_answer: Callable[[], None]) -> None:
        self.client = node.create_client(GetParameterTypes, _service_of(name))
        self.client.get_pending_request = self._on_response
        self.is_given_up = False
        self._on_answer = on_answer
        self._request = GetParameterTypes.Request()
        self._first_asked: int | None = None
        self._last_answered = -1
        self._sent_at = 0.0

    def has_answered(self, now: float) -> bool:
        """Asks, and again if need be, until it returns True."""
        if self._first_asked is None:
            self._first_asked = self._ask(now)
        elif self._last_answered >= self._first_asked:
            self._first_asked, self.is_given_up = None, False
            return True
        elif now > self._sent_at + _RESEND_AFTER:
            self._ask(now)
        return False

    def forget(self) -> None:
        """Ignore the open request, whose answer says nothing about what has been sent since."""
        self._first_asked = None

    def _ask(self, now: float) -> int:
        self._sent_at = now
        with self.client.handle:
            return self.client.handle.send_request(self._request)

    def _on_response(self, sequence: int) -> NoReturn:
        self._last_answered = max(self._last_answered, sequence)
        self._on_answer()
        # This stands in for the client's get_pending_request. To the executor, a KeyError means
        # that there is no future to complete.
        raise KeyError(sequence)


class RequestBarrier:
    """Asks nodes for a parameter, one after the other, to learn that their callbacks have ended.

    Args:
        node: The node that asks.
        on_answer: Is called with the name of each node that answers.
    """

    def __init__(self, node: Node, on_answer: Callable[[str], None] = lambda name: None) -> None:
        self._node = node
        self._on_answer = on_answer
        self._callers: dict[str, _Caller] = {}
        self._queue: deque[str] = deque()
        self._asked_since = 0.0

    @property
    def waiting_for(self) -> str:
        """The node whose answer is awaited, or ''."""
        return self._queue[0] if self._queue else ''

    def connect(self, graph: Graph, names: Iterable[str]) -> None:
        """Be ready to ask these nodes. One without parameter services is never waited for."""
        wanted = {name for name in names if _service_of(name) in graph[name].serves}
        self.begin([])
        for name in self._callers.keys() - wanted:
            self._node.destroy_client(self._callers.pop(name).client)
        for name in wanted - self._callers.keys():
            self._callers[name] = _Caller(self._node, name, partial(self._on_answer, name))

    def begin(self, names: Iterable[str]) -> None:
        """Start to ask these nodes, one after the other."""
        if self._queue:
            self._callers[self._queue[0]].forget()
        self._queue = deque(
            name for name in names if name in self._callers for _ in range(_ANSWERS_NEEDED)
        )
        self._asked_since = time.monotonic()

    def saw_callback(self) -> None:
        """The only node that is asked has begun its callback, so its next answer comes after."""
        if len(self._queue) == _ANSWERS_NEEDED:
            self._queue.pop()

    def is_quiet(self, timeout: float = math.inf) -> bool:
        """A node that is silent for `timeout` wall seconds is passed over until it answers."""
        now = time.monotonic()
        while self._queue:
            caller = self._callers[self._queue[0]]
            if not caller.has_answered(now) and not caller.is_given_up:
                if now < self._asked_since + timeout:
                    return False
                caller.is_given_up = True
            self._queue.popleft()
            self._asked_since = now
        return True

    def give_up(self) -> None:
        """Pass over the node that is being asked, until it answers."""
        if self._queue:
            self._callers[self._queue[0]].is_given_up = True

    def unresponsive(self) -> list[str]:
        """The nodes that have been passed over, and have not answered since."""
        return sorted(name for name, caller in self._callers.items() if caller.is_given_up)
