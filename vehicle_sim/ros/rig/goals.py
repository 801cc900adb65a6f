"""Sending goals: to Nav2's action if the stack serves it, and else on the topic goal_pose."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any

from geometry_msgs.msg import PoseStamped
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState

from vehicle_sim.ros.common.poses import pose_message
from vehicle_sim.ros.lockstep.graph import is_lifecycle_node, readers
from vehicle_sim.ros.publishers.output import set_stamp
from vehicle_sim.ros.rig.exchanges import Exchange
from vehicle_sim.ros.rig.launched_stack import LaunchedStack
from vehicle_sim.ros.runner import Runner

_ACTION, _TOPIC = 'navigate_to_pose', 'goal_pose'
# Nav2's node that serves the action, but only once it has been configured.
_NAVIGATOR = '/bt_navigator'
# Simulated seconds between two questions whether Nav2 is active.
_ASK_EVERY = 0.1
# By the numbers of action_msgs/GoalStatus.
_ENDS = {4: 'succeeded', 5: 'canceled', 6: 'aborted'}
# Nav2 passes on the error codes of these actions.
_ACTIONS_WITH_ERRORS = ('NavigateToPose', 'FollowPath', 'ComputePathToPose', 'Spin', 'BackUp')


@dataclass
class SentGoal:
    """A goal and what has become of it. The rig keeps it up to date while time moves.

    Attributes:
        x: In meters.
        y: In meters.
        yaw: In radians.
        frame: The frame of that pose.
        status: `waiting` until it is sent. On the topic it is then `published`, which is final.
            At Nav2 it is `active`, and at last `succeeded`, `aborted`, `canceled` or `rejected`.
            It is also `canceled` if another goal comes while it waits.
        awaited: Why it is still waiting, in words.
        sent_at: The simulated time at which it was sent, in seconds since the rig's start.
        error: What Nav2 gave as the reason for a failure, or ''.
    """

    x: float
    y: float
    yaw: float
    frame: str
    status: str = 'waiting'
    awaited: str = 'time has not moved since'
    sent_at: float | None = None
    error: str = ''


class GoalSender:
    """Sends one vehicle's goals.

    Args:
        runner: The simulator's runner.
        stack: The rig's stack.
        vehicle: The vehicle's name, which is the namespace of its goals, or ''.
    """

    def __init__(self, runner: Runner, stack: LaunchedStack, vehicle: str) -> None:
        self._runner, self._stack, self._exchanges = runner, stack, stack.exchanges
        prefix = f'{vehicle}/' if vehicle else ''
        self._own_topic = prefix + _TOPIC
        self._topic = runner.node.resolve_topic_name(self._own_topic)
        self._action = runner.node.resolve_topic_name(prefix + _ACTION)
        self._send_service = f'{self._action}/_action/send_goal'
        self._goals: list[SentGoal] = []

    def send(self, goal: SentGoal, step: int) -> None:
        """Send it once this step has been taken, and the stack is ready for it."""
        self._exchanges.add(self._deliver(goal, step))

    def _deliver(self, goal: SentGoal, step: int) -> Exchange[None]:
        while self._runner.world.steps_taken < step:
            yield False
        self._goals.append(goal)
        server = yield from self._await_receiver(goal)
        if goal is not self._goals[-1]:
            goal.status, goal.awaited = 'canceled', ''
        elif server:
            yield from self._navigate(goal)
        else:
            self._mark_sent(goal, 'published')
            yield from self._exchanges.publish(self._own_topic, self._as_message(goal))

    def _await_receiver(self, goal: SentGoal) -> Exchange[str]:
        """Returns the node that serves the action, or '' if a node reads the topic."""
        while goal is self._goals[-1]:
            graph = self._stack.graph
            server = next((n for n in sorted(graph) if self._send_service in graph[n].serves), '')
            navigator = self._action.rpartition('/')[0] + _NAVIGATOR
            if server or navigator in graph:
                goal.awaited = f'{server or navigator} has not become active'
                if server and (yield from self._is_active(server)):
                    return server
            elif readers(graph, self._topic):
                break
            else:
                goal.awaited = f'no node serves {self._action} or subscribes to {self._topic}'
            yield from self._exchanges.pause(_ASK_EVERY)
        return ''

    def _is_active(self, node: str) -> Exchange[bool]:
        if not is_lifecycle_node(self._stack.graph, node):
            return True
        response = yield from self._exchanges.call(
            GetState, f'{node}/get_state', GetState.Request()
        )
        return response.current_state.id == State.PRIMARY_STATE_ACTIVE

    def _navigate(self, goal: SentGoal) -> Exchange[None]:
        """Through the action's two services, since its feedback would only cost time."""
        # It is installed wherever the action is served, and the rig needs it nowhere else.
        actions = import_module('nav2_msgs.action')
        services = actions.NavigateToPose.Impl
        request = services.SendGoalService.Request()
        request.goal.pose = self._as_message(goal)
        request.goal_id.uuid = list(len(self._goals).to_bytes(16, 'big'))
        self._mark_sent(goal, 'active')
        answer = yield from self._exchanges.call(
            services.SendGoalService, self._send_service, request
        )
        if not answer.accepted:
            goal.status = 'rejected'
            return
        end = yield from self._exchanges.call(
            services.GetResultService,
            f'{self._action}/_action/get_result',
            services.GetResultService.Request(goal_id=request.goal_id),
        )
        goal.status, goal.error = _ENDS.get(end.status, 'aborted'), _error_of(end.result, actions)

    def _mark_sent(self, goal: SentGoal, status: str) -> None:
        seconds = self._runner.world.steps_taken * self._runner.period_ns / 1e9
        goal.status, goal.awaited, goal.sent_at = status, '', seconds

    def _as_message(self, goal: SentGoal) -> PoseStamped:
        message = PoseStamped(pose=pose_message(goal.x, goal.y, goal.yaw))
        message.header.frame_id = goal.frame
        set_stamp(message.header.stamp, self._runner.time_ns)
        return message


def _error_of(result: Any, actions: Any) -> str:
    """Such as `NO_VALID_PATH (208)`, with Nav2's own message. Humble's result has neither."""
    code, message = getattr(result, 'error_code', 0), getattr(result, 'error_msg', '')
    if not code:
        return message
    names = (
        name
        for action in _ACTIONS_WITH_ERRORS
        for name, value in vars(getattr(actions, action).Result).items()
        if name.isupper() and value == code
    )
    error = f'{next(names, "error")} ({code})'
    return f'{error}: {message}' if message else error
