"""The vehicle models. A new one is a file here and a line in MODELS."""

from vehicle_sim.models.base import Model
from vehicle_sim.models.differential_drive import DifferentialDrive
from vehicle_sim.models.kinematic_bicycle import KinematicBicycle
from vehicle_sim.models.linear_bicycle import LinearBicycle
from vehicle_sim.models.pacejka_bicycle import PacejkaBicycle
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import PARAMETERS, Config

MODELS: dict[str, type[Model]] = {
    'differential_drive': DifferentialDrive,
    'kinematic_bicycle': KinematicBicycle,
    'linear_bicycle': LinearBicycle,
    'pacejka_bicycle': PacejkaBicycle,
}


def make_model(config: Config) -> Model:
    return MODELS[config.model](config)


def all_parameters() -> dict[str, Parameter]:
    """The shared parameters, and those that models declare themselves."""
    parameters = dict(PARAMETERS)
    for model in MODELS.values():
        parameters.update(model.declared_parameters())
    return parameters
