"""Telling a controller that is still computing from one that has nothing to say."""

import time
from collections.abc import Collection
from typing import Any

from rcl_interfaces.srv import GetParameterTypes
from rclpy.node import Node

# In wall seconds: for a node's services to be found, and before a request counts as lost.
_DISCOVERY = 1.0
_LOST = 3.0
# An executor may serve one request just before the callback that it was about to run.
_ANSWERS_NEEDED = 2


class _Caller:
    def __init__(self, node: Node, other: str) -> None:
        self._client = node.create_client(GetParameterTypes, f'{other}/get_parameter_types')
        self._created = self._sent = time.monotonic()
        self._request: Any = None
        self.answers = 0

    def is_idle(self) -> bool:
        now = time.monotonic()
        if not self._client.service_is_ready():
            # Without parameter services there is no telling, and waiting could be for ever.
            return now > self._created + _DISCOVERY
        if self._request and (self._request.done() or now > self._sent + _LOST):
            self.answers += self._request.done()
            self._client.remove_pending_request(self._request)
            self._request = None
        if not self._request and self.answers < _ANSWERS_NEEDED:
            self._request, self._sent = self._client.call_async(GetParameterTypes.Request()), now
        return self.answers >= _ANSWERS_NEEDED

    def forget(self) -> None:
        """An answer to an earlier request says nothing about what has been sent since."""
        if self._request:
            self._client.remove_pending_request(self._request)
        self._request, self.answers = None, 0


class Idleness:
    """A node answers parameter requests only once it spins, and only between its callbacks."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._callers: dict[str, _Caller] = {}

    def confirmed(self, nodes: Collection[str]) -> bool:
        """Call again and again until it is True; the next call then asks afresh."""
        if not all(name.startswith('/') for name in nodes):
            # Discovery has not brought a node's name yet.
            return False
        for name in set(nodes) - self._callers.keys():
            self._callers[name] = _Caller(self._node, name)
        answers = [self._callers[name].is_idle() for name in nodes]
        if all(answers):
            self.forget()
        return all(answers)

    def forget(self) -> None:
        for caller in self._callers.values():
            caller.forget()
