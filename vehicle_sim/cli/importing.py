"""Make a parameter file for your own robot from its URDF or xacro."""

from argparse import ArgumentParser, Namespace

import vehicle_sim
from vehicle_sim.cli.options import add_list, check_picture_formats, overrides, show
from vehicle_sim.files import drafts


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    add = parser.add_argument
    add('urdf', metavar='ROBOT.urdf[.xacro]', help='the robot; a xacro can run code')
    add(
        'more',
        nargs='*',
        metavar='FILE.yaml | XACRO_ARG:=VALUE',
        help="ros2_control's and Nav2's parameter files, and values for the xacro's arguments",
    )
    add_list(parser, '--packages', 'DIR', 'where $(find ...) and package:// also look')
    vehicle_sim.Scenario.add_arguments(parser, ['overrides'])
    add('--out', metavar='YAML', help='write the parameter file, and the expanded URDF beside it')
    add('--plot', metavar='PNG', help='draw the robot from above')


def run(options: Namespace) -> None:
    """Import the robot, write the files that were asked for, and print the report."""
    from vehicle_sim.importing.procedure import import_robot
    from vehicle_sim.importing.result import urdf_file_for

    check_picture_formats(options.plot)
    files = [each for each in options.more if ':=' not in each]
    arguments = dict(each.split(':=', 1) for each in options.more if ':=' in each)
    robot = import_robot(options.urdf, files, arguments, options.packages, overrides(options))
    urdf_file = urdf_file_for(options.out) if options.out else None
    outputs, inputs = (options.out, urdf_file, options.plot), (options.urdf, *robot.files)
    with drafts(outputs, inputs) as (out, urdf, plot):
        if plot:
            robot.plot(plot)
        if urdf_file:
            robot.write_to(out, urdf, urdf_file.name)
    ending = f'Wrote {options.out} and {urdf_file}.' if urdf_file else 'Add --out to write it.'
    show(f'{robot.report()}\n\n{ending}')
