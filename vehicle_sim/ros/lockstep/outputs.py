"""Our side of lockstep: stepping one control period, and each topic as a turn of its own."""

from collections.abc import Callable
from functools import partial

from rclpy.publisher import Publisher
from rosgraph_msgs.msg import Clock

from vehicle_sim.config.derivation import steps_per_command
from vehicle_sim.ros.common.endpoints import count_readers, make_publisher
from vehicle_sim.ros.lockstep.graph import SHARED_CLOCK
from vehicle_sim.ros.lockstep.rules import Turn
from vehicle_sim.ros.publishers.output import Output
from vehicle_sim.ros.runner import Runner


class Outputs:
    """The turns of our topics. One that had no reader at the last `find_readers` is skipped.

    Attributes:
        period: The control period, in seconds.
        state: The turns that send the state, in order.
    """

    def __init__(self, runner: Runner) -> None:
        self._runner = runner
        self._hub = hub = runner.publishers
        self._steps = steps_per_command(runner.world.settings)
        self.period = self._steps * runner.period_ns / 1e9
        self._publishers: list[Publisher] = []
        self._read: set[Publisher] = set()
        # TF goes first, so that what another message sets off finds the frames there.
        self.state = [self._turn(hub.tf.publisher, None, self._send_tf)]
        for agent, outputs in hub.outputs.items():
            for output in outputs:
                send = partial(self._send_output, output)
                self.state.append(self._turn(output.publisher, agent.name, send))
        send = partial(self._send_clock, hub.clock_publisher)
        self._clocks = {SHARED_CLOCK: self._turn(hub.clock_publisher, None, send)}
        self.stamp_changed_state()

    def step(self) -> None:
        """Advance one control period, and stamp the messages."""
        for _ in range(self._steps):
            self._runner.step()
        self._with_joints = self._hub.prepare(self._runner.time_ns, again=False)

    def stamp_changed_state(self) -> None:
        """Stamp the messages for a state that no step has made, as after a reset."""
        self._with_joints = self._hub.prepare(self._runner.time_ns, again=True)

    def find_readers(self) -> None:
        """Learn which topics have subscribers."""
        self._read = {each for each in self._publishers if count_readers(each)}

    def clock(self, topic: str) -> Turn:
        """The turn that sends the time on this topic."""
        if topic not in self._clocks:
            publisher = make_publisher(self._runner.node, Clock, topic, 1)
            self._clocks[topic] = Turn(topic, None, partial(self._send_clock, publisher))
        return self._clocks[topic]

    def _turn(
        self, publisher: Publisher, vehicle: str | None, send: Callable[[bool], bool]
    ) -> Turn:
        self._publishers.append(publisher)
        return Turn(
            publisher.topic_name, vehicle, lambda again: publisher in self._read and send(again)
        )

    def _send_tf(self, again: bool) -> bool:
        return self._hub.tf.publish(self._runner.time_ns, self._with_joints, again)

    def _send_output(self, output: Output, again: bool) -> bool:
        return output.publish(self._runner.time_ns, again)

    def _send_clock(self, publisher: Publisher, again: bool) -> bool:
        publisher.publish(self._hub.clock)
        return True
