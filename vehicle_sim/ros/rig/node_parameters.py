"""Overriding ROS parameters of the stack's nodes, and making sure that they took the values."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from rcl_interfaces.srv import GetParameters
from rclpy.exceptions import InvalidTopicNameException
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.validate_full_topic_name import validate_full_topic_name

from vehicle_sim.errors import UserError, suggestion
from vehicle_sim.parameters.declaration import flatten
from vehicle_sim.ros.launch.parameters import as_ros_value
from vehicle_sim.ros.lockstep.stack import Stack
from vehicle_sim.ros.rig.exchanges import Exchange, Exchanges
from vehicle_sim.ros.rig.faults import WrongNodeParameter

# In simulated seconds. A node may declare a parameter late, as Nav2's do when they are configured.
DECLARED_WITHIN = 20.0
_ASK_EVERY = 0.1
_REQUEST_TIMEOUT = 1.0


class Override(NamedTuple):
    """A value for one parameter. `node` is a full name, or the end of one."""

    node: str
    name: str
    value: Any

    def is_for(self, full_name: str) -> bool:
        """Whether it applies to the node of this full name."""
        return full_name.endswith(f'/{self.node.lstrip("/")}')

    @property
    def is_whole_number(self) -> bool:
        """Whether the value may be meant as a double or as text, which only the node can tell."""
        return np.asarray(self.value).dtype.kind == 'i'

    def typed_like(self, declared: Any) -> 'Override':
        """With a whole number converted to the type of the node's own value."""
        kind = np.asarray(declared).dtype.kind
        if not self.is_whole_number or kind not in 'fU':
            return self
        return self._replace(value=np.asarray(self.value).astype(kind.replace('f', 'd')).tolist())


def checked_overrides(values: Mapping[str, Mapping[str, Any]]) -> list[Override]:
    """Overrides from values by node and by parameter.

    Raises:
        UserError: A name is no node's name, or ROS has no type for a value.
    """
    overrides = []
    for node, parameters in values.items():
        try:
            validate_full_topic_name(f'/{node.lstrip("/")}')
        except InvalidTopicNameException:
            raise UserError(f'{node!r} is not the name of a node') from None
        for name, value in flatten(parameters):
            try:
                plain = as_ros_value(value)
                is_set = Parameter(name, value=plain).type_ != Parameter.Type.NOT_SET
            except (TypeError, ValueError):
                is_set = False
            if not is_set:
                raise UserError(f'{node}:{name} is {value!r}, which no ROS parameter can be')
            overrides.append(Override(node, name, plain))
    return overrides


class OverrideCheck:
    """Reads the overridden parameters back from their nodes, in an exchange.

    Attributes:
        found: The value that its node has, for each override that has been read.
        unread: Why the next override has not been read yet, if it has been tried.
    """

    def __init__(self, overrides: list[Override], stack: Stack, exchanges: Exchanges) -> None:
        self.found: list[Any] = []
        self.unread: WrongNodeParameter | None = None
        self._overrides, self._stack, self._exchanges = overrides, stack, exchanges
        exchanges.add(self._read_all())

    @property
    def is_done(self) -> bool:
        """Whether all have been read."""
        return len(self.found) == len(self._overrides)

    def wrong_value(self) -> WrongNodeParameter | None:
        """The first override that has been read back with another value, if there is one."""
        for (node, name, value), found in zip(self._overrides, self.found, strict=False):
            if found != value:
                return WrongNodeParameter(node, name, f'the node has {found!r}, and not {value!r}')
        return None

    def _read_all(self) -> Exchange[None]:
        for override in self._overrides:
            while problem := (yield from self._read(override)):
                self.unread = WrongNodeParameter(override.node, override.name, problem)
                yield from self._exchanges.pause(_ASK_EVERY)
            self.unread = None

    def _read(self, override: Override) -> Exchange[str]:
        """Add the node's value to `found`. Returns why that is not possible yet, or ''."""
        graph = self._stack.graph
        nodes = sorted(filter(override.is_for, graph))
        if not nodes:
            names = (name.lstrip('/') for name in graph)
            return f'there is no such node{suggestion(override.node.lstrip("/"), names)}'
        if len(nodes) > 1:
            return f'that name fits {" and ".join(nodes)}'
        service = f'{nodes[0]}/get_parameters'
        if service not in graph[nodes[0]].serves:
            return 'the node has no parameter services, so its value cannot be checked'
        request = GetParameters.Request(names=[override.name])
        response = yield from self._exchanges.call(
            GetParameters, service, request, _REQUEST_TIMEOUT
        )
        if response is None:
            return 'the node does not answer requests, so its value cannot be checked'
        if not response.values or not response.values[0].type:
            return 'the node has no such parameter'
        self.found.append(as_ros_value(parameter_value_to_python(response.values[0])))
        return ''
