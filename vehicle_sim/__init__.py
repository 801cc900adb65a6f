"""A light simulator of cars and wheeled robots."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vehicle_sim.analysis.handling import analyze
    from vehicle_sim.analysis.linearization import linearize
    from vehicle_sim.analysis.model_check import check_model
    from vehicle_sim.analysis.tracking import track
    from vehicle_sim.config.loading import load_config
    from vehicle_sim.errors import SimulationWarning, UserError
    from vehicle_sim.evaluating import evaluate
    from vehicle_sim.evaluation.scenario import Scenario
    from vehicle_sim.evaluation.scoring import load_path, score
    from vehicle_sim.fitting.procedure import fit
    from vehicle_sim.importing import import_robot
    from vehicle_sim.parameters.schema import Config
    from vehicle_sim.plotting.animation import animate
    from vehicle_sim.plotting.handling import plot_handling
    from vehicle_sim.plotting.runs import plot_run
    from vehicle_sim.sensors.suite import Sensors
    from vehicle_sim.simulation.maneuvers import Maneuver
    from vehicle_sim.simulation.run import Run
    from vehicle_sim.simulation.simulate import simulate
    from vehicle_sim.simulation.world import World
    from vehicle_sim.vehicle.vehicle import Vehicle

__version__ = '0.3.1'

__all__ = [
    'Config',
    'Maneuver',
    'Run',
    'Scenario',
    'Sensors',
    'SimulationWarning',
    'UserError',
    'Vehicle',
    'World',
    'analyze',
    'animate',
    'check_model',
    'evaluate',
    'fit',
    'import_robot',
    'linearize',
    'load_config',
    'load_path',
    'plot_handling',
    'plot_run',
    'score',
    'simulate',
    'track',
]

# Loaded on first use, so that the node and `--help` do not pay for SciPy or Matplotlib.
_HOMES = {
    'Config': 'parameters.schema',
    'Maneuver': 'simulation.maneuvers',
    'Run': 'simulation.run',
    'Scenario': 'evaluation.scenario',
    'Sensors': 'sensors.suite',
    'SimulationWarning': 'errors',
    'UserError': 'errors',
    'Vehicle': 'vehicle.vehicle',
    'World': 'simulation.world',
    'analyze': 'analysis.handling',
    'animate': 'plotting.animation',
    'check_model': 'analysis.model_check',
    'linearize': 'analysis.linearization',
    'plot_handling': 'plotting.handling',
    'plot_run': 'plotting.runs',
    'evaluate': 'evaluating',
    'load_path': 'evaluation.scoring',
    'score': 'evaluation.scoring',
    'fit': 'fitting.procedure',
    'import_robot': 'importing',
    'load_config': 'config.loading',
    'simulate': 'simulation.simulate',
    'track': 'analysis.tracking',
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f'module {__name__!r} has no attribute {name!r}')
    return getattr(import_module(f'{__name__}.{_HOMES[name]}'), name)


def __dir__() -> list[str]:
    return __all__
