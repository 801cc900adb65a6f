"""The topics that f1tenth_gym_ros has beyond ours, which `publish.racing` switches on."""

from rclpy.node import Node
from std_msgs.msg import Float32, Int32

from vehicle_sim.analysis.laps import FinishLine, LapTimer
from vehicle_sim.errors import UserError
from vehicle_sim.formats.paths import read_path
from vehicle_sim.formats.track_files import is_track_file, read_track
from vehicle_sim.parameters.shipped_maps import center_line_of, find_map
from vehicle_sim.ros.common.reporter import Reporter
from vehicle_sim.ros.publishers.odometry import GroundTruthOutput
from vehicle_sim.ros.publishers.output import LatchedValue
from vehicle_sim.ros.racing import opponent_suffix
from vehicle_sim.simulation.agent import Agent


class RivalOdometryOutput(GroundTruthOutput):
    """A car's exact odometry, in the namespace of each car that races against it.

    The first vehicle races against all others, and they race against the first.
    """

    topic = 'opp_odom'

    @classmethod
    def topics_of(cls, agent: Agent) -> list[str]:
        """Return the topics that carry this car's odometry, each with the other car's name."""
        if not (agent.config.publish.racing and agent.name):
            return []
        first, *opponents = agent.config.vehicles
        if agent.name == first:
            return [f'{name}/{cls.topic}' for name in opponents]
        return [f'{first}/{cls.topic}{opponent_suffix(opponents.index(agent.name) + 1)}']

    def name_in_graph(self, node: Node) -> str:
        """Return the topic as it is, since it is not in this car's own namespace."""
        return self.topic


class LapOutput:
    """The topics lap_count and lap_time. They start again from 0 when the car is placed.

    Args:
        node: The node that publishes.
        agent: The car.
        line: Where laps are counted. With none, both topics stay at 0.
        reporter: Is told of each lap.
    """

    def __init__(
        self, node: Node, agent: Agent, line: FinishLine | None, reporter: Reporter
    ) -> None:
        self._agent, self._line = agent, line
        self._reporter = reporter.about(agent.name)
        self._count = LatchedValue(node, agent.config, 'lap_count', Int32)
        self._time = LatchedValue(node, agent.config, 'lap_time', Float32)
        self._timer: LapTimer | None = None
        self._placements: int | None = None
        self.publish()

    def after_step(self) -> None:
        """Follow the car through the step that has just been made."""
        self._restart_if_placed()
        timer, state = self._timer, self._agent.vehicle.state
        if timer is None:
            return
        if timer.advance(state.x, state.y, self._agent.config.period):
            self._reporter.info(f'lap {timer.laps} took {timer.lap_time:.3f} s')
        elif timer.crossings < -1:
            self._reporter.warn('laps against the direction of the center line are not counted')

    def publish(self, repeat: bool = False) -> None:
        """Send each value if it has changed, or if `repeat` is set and someone reads it."""
        self._restart_if_placed()
        # The time goes first, so that whoever acts on the count has that lap's time.
        self._time.send(self._timer.lap_time if self._timer else 0.0, repeat)
        self._count.send(self._timer.laps if self._timer else 0, repeat)

    def _restart_if_placed(self) -> None:
        if self._line and self._agent.placements != self._placements:
            self._placements, state = self._agent.placements, self._agent.vehicle.state
            self._timer = LapTimer(self._line, state.x, state.y)


def finish_line_of(world_map: str, reporter: Reporter) -> FinishLine | None:
    """Return the finish line of the map in `world.map`, or log why it has none."""
    if world_map and is_track_file(track := find_map(world_map)):
        return FinishLine(read_track(track).points)
    path = center_line_of(world_map) if world_map else None
    if path is None:
        reporter.info('laps are not counted, since no MAP_centerline.csv lies beside the map')
        return None
    try:
        points = read_path(path).points @ [1, 1j]
        if (points == points[0]).all():
            raise UserError(f'{path} has fewer than two different points')
    except UserError as error:
        reporter.warn(f'laps are not counted: {error}')
        return None
    return FinishLine(points)
