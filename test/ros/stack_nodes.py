"""Nodes to build stacks from. Each has a memory, so that a late, lost or repeated message shows.

Usage: stack_nodes.py KIND[,KIND...] [EXECUTOR]. Several kinds share the process.
"""

import math
import os
import signal
import sys
import threading
import time

import rclpy
from composition_interfaces.srv import LoadNode
from geometry_msgs.msg import PoseStamped, TransformStamped, Twist
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.action import ActionServer, GoalResponse
from rclpy.executors import MultiThreadedExecutor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu, LaserScan
from simulation_interfaces.srv import ResetSimulation
from std_msgs.msg import Float64
from tf2_ros import Buffer, TransformBroadcaster, TransformListener

from vehicle_sim.ros.common.compat import fastest_executor

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def twist(speed, turn=0.0):
    message = Twist()
    message.linear.x, message.angular.z = float(speed), float(turn)
    return message


class Part(Node):
    declares_all = True

    def __init__(self, **options):
        name = type(self).__name__.lower()
        super().__init__(
            name, automatically_declare_parameters_from_overrides=self.declares_all, **options
        )
        self.latest = {}
        self.calls = 0
        self.connect()

    def option(self, name, default=None):
        return self.get_parameter(name).value if self.has_parameter(name) else default

    def keep(self, kind, topic, qos=10):
        self.create_subscription(kind, topic, lambda got: self.latest.update({topic: got}), qos)

    def sender(self, topic):
        return self.create_publisher(Twist, topic, 10).publish

    def now(self):
        return self.get_clock().now().nanoseconds / 1e9


class Estimator(Part):
    """Answers odometry, with the latest IMU reading. Passes on that state's time as a speed."""

    def connect(self):
        self.send, self.error = self.sender('estimate'), 0.0
        self.create_subscription(Odometry, 'odom', self.estimate, 10)
        self.keep(Imu, 'imu/data')

    def estimate(self, odometry):
        turning = self.latest['imu/data'].angular_velocity.z
        self.error = 0.9 * self.error + 0.1 * (odometry.pose.pose.position.y + turning)
        stamp = odometry.header.stamp
        self.send(twist(stamp.sec + stamp.nanosec / 1e9, self.error))


class Planner(Part):
    """On a 10 Hz timer. Its third plan may take a while, computing or asleep."""

    def connect(self):
        self.send = self.sender('plan')
        self.keep(Twist, 'estimate')
        self.create_timer(0.1, self.plan)

    def plan(self):
        self.calls += 1
        if self.calls == 3:
            time.sleep(self.option('sleep', 0))
            done = time.thread_time() + self.option('compute', 0)
            while time.thread_time() < done:
                pass
        estimate = self.latest['estimate']
        self.send(twist(estimate.linear.x, math.sin(self.calls) / 2 - estimate.angular.z))


class Follower(Part):
    """On a 20 Hz timer. Its speed is 1 plus the time of the state that the plan was made from."""

    def connect(self):
        self.send = self.sender('cmd_vel')
        self.keep(Twist, 'plan')
        self.create_timer(0.05, self.follow)

    def follow(self):
        if plan := self.latest.get('plan'):
            self.send(twist(1 + plan.linear.x, plan.angular.z))


class Relay(Part):
    def connect(self):
        self.create_subscription(Twist, 'upstream', self.sender('cmd_vel'), 10)


class Mapper(Part):
    """Sends a latched goal, after a sleep."""

    def connect(self):
        time.sleep(self.option('sleep', 0))
        self.create_publisher(Float64, 'goal', LATCHED).publish(Float64(data=0.5))


class Navigator(Part):
    """Drives to a latched goal by TF, on two timers that no step divides."""

    def connect(self):
        self.send, self.turn, self.frames = self.sender('cmd_vel'), 0.0, Buffer()
        self.listener = TransformListener(self.frames, self)
        self.keep(Float64, 'goal', LATCHED)
        self.create_timer(1 / 30, self.drive)
        self.create_timer(0.0073, self.steer)

    def steer(self):
        place = self.frames.lookup_transform('map', 'base_link', rclpy.time.Time()).transform
        self.turn += 0.05 * (self.latest['goal'].data - place.translation.y - self.turn)

    def drive(self):
        self.send(twist(1, self.turn))


class Parker(Part):
    """Drives a meter, sends zero and falls silent. With `period` it runs on a timer."""

    def connect(self):
        self.send, self.has_arrived = self.sender('cmd_vel'), False
        self.create_subscription(Odometry, self.option('odom', 'odom'), self.on_odometry, 10)
        if self.option('period'):
            self.create_timer(self.option('period'), self.drive)

    def on_odometry(self, odometry):
        self.x = odometry.pose.pose.position.x
        if not self.option('period'):
            self.drive()

    def drive(self):
        if not self.has_arrived:
            self.has_arrived = self.x >= 1
            self.send(twist(0 if self.has_arrived else self.option('speed', 2)))


class Stutterer(Part):
    """Answers states with none, one and three commands in turn, of which the last counts."""

    def connect(self):
        self.send = self.sender('cmd_vel')
        self.reset = self.create_client(ResetSimulation, 'reset_simulation')
        self.create_subscription(Odometry, 'odom', self.answer, 10)

    def answer(self, odometry):
        for wrong in ([1], [], [-5, 5, 1])[self.calls % 3]:
            self.send(twist(wrong * (1 + self.calls / 100)))
        self.calls += 1
        if self.calls == self.option('reset_at'):
            self.reset.call_async(ResetSimulation.Request())


class Rammer(Part):
    """Answers each scan, with a speed that depends on what is nearest."""

    def connect(self):
        send = self.sender('cmd_vel')
        self.create_subscription(
            LaserScan,
            'scan',
            lambda scan: send(twist(1 + min(scan.ranges))),
            qos_profile_sensor_data,
        )


class Hanger(Part):
    """Drives on a timer, until its tenth callback never returns."""

    def connect(self):
        self.send = self.sender('cmd_vel')
        self.create_timer(0.05, self.drive)

    def drive(self):
        self.calls += 1
        while self.calls == 10 and not stops:
            if self.option('how') == 'lock':
                stopping.wait()
            if self.option('how') == 'exit':
                sys.exit(0)
        self.send(twist(1))


class Wallflower(Part):
    """From `start` on, commands at 20 Hz of the wall clock despite use_sim_time, as Nav2 does."""

    def connect(self):
        self.send = self.sender('cmd_vel')
        self.keep(Odometry, 'odom')
        steady = rclpy.clock.Clock(clock_type=rclpy.clock.ClockType.STEADY_TIME)
        self.create_timer(0.05, self.drive, clock=steady)

    def drive(self):
        if self.now() >= self.option('start', 0):
            self.send(twist(1))


class Localizer(Part):
    """Sends a transform on a timer: by default map -> odom."""

    def connect(self):
        self.frames = TransformBroadcaster(self)
        self.create_timer(0.1, self.localize)

    def localize(self):
        transform = TransformStamped(child_frame_id=self.option('child', 'odom'))
        transform.header.frame_id = 'map'
        transform.header.stamp = self.get_clock().now().to_msg()
        self.frames.sendTransform(transform)


class Container(Part):
    """Loads the other parts as composable nodes, as rclcpp_components' containers do."""

    def connect(self):
        self.create_service(LoadNode, '~/_container/load_node', self.load)

    def load(self, request, response):
        rules = [f'__node:={request.node_name}', *request.remap_rules]
        node = globals()[request.plugin_name](
            cli_args=['--ros-args', *(word for rule in rules for word in ('-r', rule))],
            use_global_arguments=False,
            parameter_overrides=[Parameter.from_parameter_msg(p) for p in request.parameters],
        )
        self.executor.add_node(node)
        response.success, response.full_node_name = True, node.get_fully_qualified_name()
        return response


class Tuned(Part):
    """Drives at a double times an integer, which it reads once."""

    declares_all = False

    def connect(self):
        limits = ParameterDescriptor(floating_point_range=[FloatingPointRange(to_value=5.0)])
        speed = self.declare_parameter('drive.speed', 0.5, limits).value
        speed *= self.declare_parameter('factor', 1).value
        self.declare_parameter('fixed', 1.0, ignore_override=True)
        send = self.sender('cmd_vel')
        self.create_timer(0.05, lambda: send(twist(speed)))


class Nav2(Part):
    """Is active from 0.3 s on. It drives to a goal's x, and gives up on one behind it."""

    def connect(self):
        # Here, since it takes a while to import.
        from nav2_msgs.action import NavigateToPose

        self.send, self.goal, self.action = self.sender('cmd_vel'), None, NavigateToPose
        self.create_service(ChangeState, '~/change_state', lambda request, response: response)
        self.create_service(GetState, '~/get_state', self.tell_state)
        self.keep(PoseStamped, 'goal_pose')
        self.create_subscription(Odometry, 'odom', self.drive, 10)
        self.server = ActionServer(
            self,
            NavigateToPose,
            'navigate_to_pose',
            self.finish,
            goal_callback=lambda goal: GoalResponse(2 if self.now() >= 0.3 else 1),
            handle_accepted_callback=lambda goal: setattr(self, 'goal', goal),
        )

    def tell_state(self, request, response):
        response.current_state.id = 3 if self.now() >= 0.3 else 2
        return response

    def drive(self, odometry):
        if self.goal:
            self.left = self.goal.request.pose.pose.position.x - odometry.pose.pose.position.x
            self.send(twist(self.left > 0))
            if self.left <= 0:
                self.goal.execute()
                self.goal = None

    def finish(self, goal):
        result = self.action.Result()
        if self.left > -0.1:
            goal.succeed()
        else:
            goal.abort()
            if hasattr(result, 'error_code'):
                result.error_code = 208
        return result


class Seeker(Part):
    """Takes the x of a goal on the topic for its speed."""

    def connect(self):
        send = self.sender('cmd_vel')
        self.create_subscription(
            PoseStamped, 'goal_pose', lambda goal: send(twist(goal.pose.position.x)), 1
        )


class Gambler(Part):
    """Drives straight until half a second, and then differently in each run."""

    def connect(self):
        self.send = self.sender('cmd_vel')
        self.create_timer(
            0.05, lambda: self.send(twist(1 + (self.now() >= 0.5) * os.getpid() / 1e7))
        )


def stop(*details):
    stops.append(details)
    stopping.set()


def busy_wait(stops):
    while not stops:
        pass


if __name__ == '__main__':
    stops, stopping = [], threading.Event()
    signal.signal(signal.SIGINT, stop)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    style = sys.argv[2] if len(sys.argv) > 2 else ''
    executors = {'threads': lambda: MultiThreadedExecutor(3), 'events': fastest_executor}
    executor = executors.get(style, SingleThreadedExecutor)()
    for kind in sys.argv[1].split(','):
        executor.add_node(globals()[kind.title()]())
    print('ready', flush=True)
    if style == 'spins':
        # spin_once(0) would not do: it sleeps for a moment, in which the node really is idle.
        sys.setswitchinterval(1e-4)
        threading.Thread(target=busy_wait, args=[stops]).start()
    while not stops:
        executor.spin_once(0 if style == 'polls' else 0.2)
        if style == 'polls':
            time.sleep(0.002)
    executor.shutdown()
