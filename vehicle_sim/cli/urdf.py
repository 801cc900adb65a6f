"""Print a vehicle's URDF, for RViz, Foxglove or robot_state_publisher."""

from argparse import ArgumentParser, Namespace
from xml.etree import ElementTree

from vehicle_sim.cli.options import CONFIG_HELP, overrides
from vehicle_sim.errors import UserError
from vehicle_sim.files import user_path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    parser.add_argument('config', nargs='?', metavar='CONFIG', help=CONFIG_HELP)


def run(options: Namespace) -> None:
    """Print the URDF."""
    from vehicle_sim.config.loading import load_config
    from vehicle_sim.formats.urdf import read_urdf
    from vehicle_sim.sensors.suite import Sensors
    from vehicle_sim.vehicle.urdf import urdf_of
    from vehicle_sim.vehicle.vehicle import Vehicle

    config = load_config(options.config, overrides(options.set))
    if config.batch_size:
        raise UserError('a URDF describes one vehicle, not a batch')
    if config.vehicle.urdf:
        print(ElementTree.tostring(read_urdf(user_path(config.vehicle.urdf)).xml, 'unicode'))
        return
    vehicle = Vehicle(config)
    print(urdf_of(config, [*vehicle.model.links, *Sensors(config, vehicle.state).links]), end='')
