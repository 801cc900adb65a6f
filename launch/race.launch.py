"""The simulator with the topics, frames and scan of f1tenth_gym_ros, for one car or more."""

from launch.actions import DeclareLaunchArgument

from vehicle_sim.errors import UserError
from vehicle_sim.ros.launch.arguments import describe_launch
from vehicle_sim.ros.launch.simulator import SimulatorLaunch
from vehicle_sim.ros.racing import BASE_PRESET, GYM_PRESET, racing_layout

# The cars that each value of example_drivers stands for.
DRIVEN = {'none': slice(0), 'opponents': slice(1, None), 'all': slice(None)}


def start(given):
    """Return the actions for the arguments that were given."""
    if not given['cars'].isdecimal():
        raise UserError(f'cars is {given["cars"]!r}; it must be a whole number')
    cars = int(given['cars'])
    preset = BASE_PRESET if given['config'] or given['preset'] else GYM_PRESET
    layout = racing_layout(cars, preset=preset)
    defaults = {**layout.parameters, 'world.map': 'race_track'}
    simulator = SimulatorLaunch(given, defaults=defaults, remappings=layout.remappings)
    first = simulator.configs[0].initial
    simulator.add_defaults(racing_layout(cars, (first.x, first.y, first.yaw), preset).parameters)
    driven = simulator.configs[DRIVEN[given['example_drivers']]]
    return [*simulator.actions(), *map(simulator.follow_the_gap, driven)]


def generate_launch_description():
    """Declare the arguments, and start once their values are known."""
    cars = DeclareLaunchArgument('cars', default_value='1', description='How many cars race.')
    drivers = DeclareLaunchArgument(
        'example_drivers',
        default_value='none',
        choices=list(DRIVEN),
        description='The cars that follow_the_gap drives.',
    )
    return describe_launch(start, cars, drivers, rviz='auto')
