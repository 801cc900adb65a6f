"""Drive a vehicle from a commands file or through a built-in maneuver."""

import warnings
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

import vehicle_sim
from vehicle_sim.cli.options import (
    check_picture_formats,
    config_files,
    overrides,
    radians,
)
from vehicle_sim.errors import SimulationWarning, UserError
from vehicle_sim.files import drafts

if TYPE_CHECKING:
    from vehicle_sim import Config, Run

_MANEUVER_OPTIONS = ('speed', 'steer_deg', 'yaw_rate', 'frequency')


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the sub-command's options."""
    add = parser.add_argument
    vehicle_sim.Scenario.add_arguments(parser, ['config', 'overrides'])
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument('--commands', metavar='CSV', help='time and a column per command')
    source.add_argument(
        '--maneuver', metavar='NAME', help='step, sine, sweep, circle, lane_change'
    )
    add('--speed', type=float, help="the maneuver's speed in m/s")
    add('--steer-deg', type=float, help="the maneuver's steering amplitude in degrees")
    add('--yaw-rate', type=float, help="a differential drive's amplitude in rad/s")
    add('--frequency', type=float, help='in Hz: of a sine or lane change, or the end of a sweep')
    add('--duration', type=float, help='in seconds')
    add('--compare', metavar='MODEL,...', help='other models to overlay in the plot')
    add('--out', metavar='CSV', help='write the run, a row per step')
    add('--plot', metavar='PNG', help='draw the path and the handling over time')
    add('--animate', metavar='GIF', help='draw an animation that follows the vehicle')


def run(options: Namespace) -> None:
    """Simulate, and write the files that were asked for or else print where the run ended."""
    from vehicle_sim import load_config, simulate
    from vehicle_sim.config.loading import ignored_parameters

    settings = overrides(options)
    config = load_config(options.config, settings)
    others = options.compare.split(',') if options.compare else []
    configs = [config, *(load_config(config, {'model': model.strip()}) for model in others)]
    if ignored := ignored_parameters(configs, settings):
        warnings.warn(ignored, SimulationWarning, stacklevel=1)
    if config.batch_size and (options.plot or options.animate):
        raise UserError('a batch can be written with --out, but not drawn')
    check_picture_formats(options.plot, options.animate)
    commands = _commands(options, config)
    inputs = options.commands, *config_files(options.config, config)
    with drafts((options.out, options.plot, options.animate), inputs) as (out, plot, animation):
        runs = [simulate(each, commands, options.duration, progress=True) for each in configs]
        if out:
            runs[0].write_csv(out)
        if plot:
            vehicle_sim.plot_run({each.config.model: each for each in runs}, plot)
        if animation:
            vehicle_sim.animate(runs[0], animation, progress=True)
    for index, each in enumerate(runs):
        is_in_a_file = out and (index == 0 or plot)
        if not is_in_a_file:
            print(*map(_summary, each.vehicles()), sep='\n')


def _commands(options: Namespace, config: 'Config') -> Any:
    from vehicle_sim import Maneuver
    from vehicle_sim.models import MODELS

    if options.commands:
        for name in _MANEUVER_OPTIONS:
            if getattr(options, name) is not None:
                raise UserError(f'--{name.replace("_", "-")} goes with --maneuver, not --commands')
        return options.commands
    if not MODELS[config.model].has_actuator('steering_angle'):
        if options.steer_deg is not None:
            raise UserError(f'{config.model} has no steering; give --yaw-rate')
        return Maneuver(options.maneuver, options.speed, options.yaw_rate, options.frequency)
    if options.yaw_rate is not None:
        raise UserError(f'a maneuver steers {config.model} by angle; give --steer-deg')
    amplitude = None if options.steer_deg is None else radians(options.steer_deg)
    return Maneuver(options.maneuver, options.speed, amplitude, options.frequency)


def _summary(run: 'Run') -> str:
    return (
        f'{run.config.model}: after {run.time[-1]:g} s, x {run.x[-1]:.3f} m, y {run.y[-1]:.3f} m, '
        f'yaw {run.yaw[-1]:.4f} rad, speed {run.vx[-1]:.3f} m/s, '
        f'yaw rate {run.yaw_rate[-1]:.4f} rad/s'
    )
