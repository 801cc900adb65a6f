"""Print a vehicle's URDF, for RViz, Foxglove or robot_state_publisher."""

from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import overrides
from vehicle_sim.errors import UserError
from vehicle_sim.files import user_path


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    vehicle_sim.Scenario.add_arguments(parser, ['config', 'overrides'])


def run(options: Namespace) -> None:
    """Print the URDF."""
    from xml.etree import ElementTree

    from vehicle_sim.formats.urdf import read_urdf
    from vehicle_sim.vehicle.urdf import urdf_of

    config = vehicle_sim.load_config(options.config, overrides(options))
    if config.batch_size:
        raise UserError('a URDF describes one vehicle, not a batch')
    if config.vehicle.urdf:
        print(ElementTree.tostring(read_urdf(user_path(config.vehicle.urdf)).xml, 'unicode'))
        return
    vehicle = vehicle_sim.Vehicle(config)
    sensors = vehicle_sim.Sensors(config, vehicle.state)
    print(urdf_of(config, [*vehicle.model.links, *sensors.links]), end='')
