"""Print the table of docs/parameters.md, from the parameters' declarations."""

from vehicle_sim.models import MODELS, SHIPPED_PARAMETERS
from vehicle_sim.parameters.declaration import Parameter


def default_of(parameter: Parameter) -> str:
    """Return the text of a parameter's cell in the column Default."""
    if parameter.derived:
        return parameter.derived
    if parameter.kind is float and parameter.default is not None:
        return f'{parameter.default:g}'
    if parameter.default in (None, '', ()):
        return 'none'
    return f'`{parameter.default}`'.lower()


def allowed_of(parameter: Parameter) -> str:
    """Return the text of a parameter's cell in the column Allowed."""
    if parameter.kind in (int, float):
        return f'{parameter.low:g} to {parameter.high:g} {parameter.unit}'.strip()
    return ', '.join(parameter.choices)


if __name__ == '__main__':
    print('| Name | Default | Allowed | Live | Models | Meaning |\n|---|---|---|---|---|---|')
    for name, parameter in SHIPPED_PARAMETERS.items():
        users = [model[0].upper() for model in MODELS if MODELS[model].uses(name)]
        cells = (
            f'`{name}`',
            default_of(parameter),
            allowed_of(parameter),
            'yes' if parameter.live else '',
            'all' if len(users) == len(MODELS) else ' '.join(users),
            parameter.description,
        )
        print(f'| {" | ".join(cells)} |')
