"""Shorthand for the physics tests."""

from vehicle_sim import load_config, simulate

BICYCLES = ('kinematic_bicycle', 'linear_bicycle', 'pacejka_bicycle')
DYNAMIC = BICYCLES[1:]
ALL_MODELS = ('differential_drive', *BICYCLES, 'omnidirectional', 'tractor_trailer')


def config(model, preset=None, **values):
    """In the names of values, a double underscore stands for a dot."""
    dotted = {name.replace('__', '.'): value for name, value in values.items()}
    return load_config(preset, {'model': model, **dotted})


def hold(vehicle, seconds, **commands):
    return simulate(vehicle, commands, seconds)


def last(run, *columns):
    return [run[column][-1] for column in columns]
