"""The vehicle models. A new one is a file here and an entry in MODELS."""

from contextlib import suppress
from functools import cache

from vehicle_sim.errors import UserError
from vehicle_sim.models.base import Model
from vehicle_sim.models.differential_drive import DifferentialDrive
from vehicle_sim.models.kinematic_bicycle import KinematicBicycle
from vehicle_sim.models.linear_bicycle import LinearBicycle
from vehicle_sim.models.omnidirectional import Omnidirectional
from vehicle_sim.models.pacejka_bicycle import PacejkaBicycle
from vehicle_sim.models.plugins import load_plugin, plugin_names
from vehicle_sim.models.tractor_trailer import TractorTrailer
from vehicle_sim.parameters.declaration import Parameter
from vehicle_sim.parameters.schema import PARAMETERS, Config


class _Registry(dict[str, type[Model]]):
    """Holds the shipped models. Another package's is found by its name, and never listed here.

    So nothing that goes through the models can be changed by what else is installed.
    """

    def __missing__(self, name: str) -> type[Model]:
        if name not in plugin_names():
            raise UserError(f'model is {name!r}; it must be one of {", ".join(model_names())}')
        return load_plugin(name)


MODELS = _Registry(
    differential_drive=DifferentialDrive,
    kinematic_bicycle=KinematicBicycle,
    linear_bicycle=LinearBicycle,
    pacejka_bicycle=PacejkaBicycle,
    omnidirectional=Omnidirectional,
    tractor_trailer=TractorTrailer,
)
SHIPPED_PARAMETERS = PARAMETERS | {
    name: each for model in MODELS.values() for name, each in model.declared_parameters().items()
}


def make_model(config: Config) -> Model:
    """Return the equations of the config's `model`, with its parameters."""
    return MODELS[config.model](config)


def model_names() -> list[str]:
    """Return the names of the shipped models, and then those of the installed plug-ins."""
    return list(dict.fromkeys([*MODELS, *plugin_names()]))


@cache
def all_parameters() -> dict[str, Parameter]:
    """Return every declared parameter by name. This loads the installed plug-ins."""
    parameters = dict(SHIPPED_PARAMETERS)
    for name in plugin_names():
        # A broken one is named when it is asked for.
        with suppress(UserError):
            parameters = MODELS[name].declared_parameters() | parameters
    return parameters
