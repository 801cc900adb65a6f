"""A light simulator of cars and wheeled robots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vehicle_sim.analysis.animation import animate
    from vehicle_sim.analysis.fitting import fit
    from vehicle_sim.analysis.handling import analyze
    from vehicle_sim.analysis.handling_plots import plot_handling
    from vehicle_sim.analysis.linearization import linearize
    from vehicle_sim.analysis.run_plots import plot_run
    from vehicle_sim.errors import SimulationWarning, UserError
    from vehicle_sim.parameters.schema import Config
    from vehicle_sim.simulation.config import load_config
    from vehicle_sim.simulation.maneuvers import Maneuver
    from vehicle_sim.simulation.paths import track
    from vehicle_sim.simulation.run import Run
    from vehicle_sim.simulation.sensors import Sensors
    from vehicle_sim.simulation.simulate import simulate
    from vehicle_sim.simulation.vehicle import Vehicle

__all__ = [
    'Config',
    'Maneuver',
    'Run',
    'Sensors',
    'SimulationWarning',
    'UserError',
    'Vehicle',
    'analyze',
    'animate',
    'fit',
    'linearize',
    'load_config',
    'plot_handling',
    'plot_run',
    'simulate',
    'track',
]

# Loaded on first use, so that the node and `--help` do not pay for SciPy or Matplotlib.
_HOMES = {
    'Config': 'parameters.schema',
    'Maneuver': 'simulation.maneuvers',
    'Run': 'simulation.run',
    'Sensors': 'simulation.sensors',
    'SimulationWarning': 'errors',
    'UserError': 'errors',
    'Vehicle': 'simulation.vehicle',
    'analyze': 'analysis.handling',
    'animate': 'analysis.animation',
    'linearize': 'analysis.linearization',
    'plot_handling': 'analysis.handling_plots',
    'plot_run': 'analysis.run_plots',
    'fit': 'analysis.fitting',
    'load_config': 'simulation.config',
    'simulate': 'simulation.simulate',
    'track': 'simulation.paths',
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_HOMES[name]}'), name)


def __dir__() -> list[str]:
    return __all__
