"""Who feeds whom among the other nodes, and so in which order they take their turns."""

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

SHARED_CLOCK = '/clock'
# How the names of viewers and their bridges begin, as programs and as nodes.
VIEWERS = ('rviz', 'rqt', 'plotjuggler', 'foxglove_bridge', 'rosbridge')
# Nearly every node is connected through these, and no command comes of it.
HOUSEKEEPING = frozenset({SHARED_CLOCK, '/parameter_events', '/rosout', '/bond', '/diagnostics'})


class Endpoints(NamedTuple):
    """One node's topics and services, by their full names."""

    reads: frozenset[str] = frozenset()
    writes: frozenset[str] = frozenset()
    serves: frozenset[str] = frozenset()
    calls: frozenset[str] = frozenset()
    # The ids of some of its publishers, which tell it from an earlier node of the same name.
    instances: frozenset[bytes] = frozenset()


Graph = Mapping[str, Endpoints]


def is_viewer(name: str) -> bool:
    """Whether a node or a program is a viewer, which keeps real time and is never waited for."""
    return name.rpartition('/')[2].startswith(VIEWERS)


def is_lifecycle_node(graph: Graph, name: str) -> bool:
    """Whether a node works only once it has been configured and activated."""
    return f'{name}/change_state' in graph[name].serves


def is_nav2_controller(graph: Graph, name: str) -> bool:
    """Whether a node is Nav2's controller server."""
    return name.endswith('/controller_server') and is_lifecycle_node(graph, name)


def readers(graph: Graph, topic: str) -> list[str]:
    """The nodes that subscribe to a topic, viewers left out."""
    return sorted(
        name for name, node in graph.items() if topic in node.reads and not is_viewer(name)
    )


def writers(graph: Graph, topics: Collection[str]) -> list[str]:
    """The nodes that publish on any of these topics."""
    return sorted(name for name, node in graph.items() if not node.writes.isdisjoint(topics))


def upstream_first(graph: Graph, last: Iterable[str]) -> list[str]:
    """These nodes and all that feed them, each after those that it depends on.

    A loop is cut where it leads back toward `last`, so feedback does not change the order.
    """
    order: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen and not is_viewer(name):
            seen.add(name)
            for source in sorted(graph):
                if _feeds(graph[source], graph[name]):
                    visit(source)
            order.append(name)

    for name in last:
        visit(name)
    return order


def reached_by(graph: Graph, topic: str, names: Iterable[str]) -> list[str]:
    """Of these nodes, given upstream first, those that a message on the topic can reach."""
    reached: list[str] = []
    for name in names:
        if topic in graph[name].reads or any(_feeds(graph[each], graph[name]) for each in reached):
            reached.append(name)
    return reached


def clock_topic(graph: Graph, name: str) -> str | None:
    """Where a node reads the time: on a topic of its own, on the shared one, or nowhere."""
    return next(
        (topic for topic in (f'{name}/clock', SHARED_CLOCK) if topic in graph[name].reads), None
    )


def node_order(graph: Graph, commanders: Iterable[str]) -> list[str]:
    """All nodes, upstream first, beginning with those that lead to the commanders."""
    names = [*upstream_first(graph, [*commanders, *sorted(graph)]), *sorted(graph)]
    return list(dict.fromkeys(names))


def clock_order(graph: Graph, commanders: Iterable[str]) -> list[str]:
    """The clock topics, upstream first. The shared one is always among them."""
    topics = [clock_topic(graph, name) for name in node_order(graph, commanders)]
    return list(dict.fromkeys([*filter(None, topics), SHARED_CLOCK]))


def _feeds(source: Endpoints, node: Endpoints) -> bool:
    return bool((source.writes & node.reads) - HOUSEKEEPING or source.serves & node.calls)
