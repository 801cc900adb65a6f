"""Handing a task's goals to a rig's stack, and putting Nav2's answers into words."""

import math
from collections.abc import Callable

from vehicle_sim.evaluation.goals import Report
from vehicle_sim.evaluation.options import Goal
from vehicle_sim.models.state import State
from vehicle_sim.ros.rig.goals import SentGoal


class RigNavigator:
    """The Navigator of a launched stack.

    Args:
        send_goal: `Rig.send_goal`, which takes x, y and yaw.
    """

    def __init__(self, send_goal: Callable[[float, float, float], SentGoal]) -> None:
        self._send_goal = send_goal
        self._sent: SentGoal | None = None

    def send(self, goal: Goal, state: State) -> None:
        """Send a goal. A message needs a yaw, so one without gets the direction to the goal."""
        yaw = math.atan2(goal.y - state.y, goal.x - state.x) if goal.yaw is None else goal.yaw
        self._sent = self._send_goal(goal.x, goal.y, yaw)

    def report(self) -> Report:
        """What has become of the last goal."""
        sent = self._sent
        if sent is None or sent.status == 'published':
            return Report()
        if sent.status == 'waiting':
            return Report('working', f'nothing took the goal, as {sent.awaited}')
        if sent.status == 'active':
            return Report('working', 'Nav2 was still working on it')
        if sent.status == 'succeeded':
            return Report('succeeded', 'Nav2 reported success')
        cause = f' with {sent.error}' if sent.error else ''
        return Report('gave_up', f'Nav2 {sent.status} it{cause}')
