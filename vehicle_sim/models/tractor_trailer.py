"""A kinematic bicycle that pulls a trailer with one axle.

The hitch angle is the trailer's yaw less the tractor's. At its largest the rig has jackknifed, and
moves only in a way that straightens it. Valid for parking and gentle driving.
"""

from collections.abc import Iterator
from functools import partial
from types import MappingProxyType

import numpy as np

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations import Condition, Value, limit, minimum, rotated, where
from vehicle_sim.errors import UserError
from vehicle_sim.models.appearance import GLASS, box, wheel_links, wheel_width
from vehicle_sim.models.base import Inputs
from vehicle_sim.models.kinematic_bicycle import KinematicBicycle
from vehicle_sim.models.links import Joint, Link, Outline
from vehicle_sim.models.state import State, Velocity
from vehicle_sim.parameters.declaration import Parameter

_length = partial(Parameter, None, unit='m', low=0.001, high=100, derived='scaled')


class TractorTrailer(KinematicBicycle):
    """The model `tractor_trailer`."""

    states = ('hitch_angle',)
    moves_as_driven = True
    own_parameters = MappingProxyType(
        {
            'trailer.hitch_offset': _length(
                'Hitch behind the rear axle; negative for a fifth wheel.', low=-100
            ),
            'trailer.wheelbase': _length("Hitch to the trailer's axle."),
            'trailer.drawbar': _length(
                "Hitch to the trailer's body; negative if that overhangs.", low=-100
            ),
            'trailer.overhang': _length("The trailer's axle to its tail."),
            'trailer.width': _length("Of the trailer's body."),
            'trailer.max_angle': Parameter(
                1.4, 'The hitch angle of a jackknife.', 'rad', 0.01, 3.1
            ),
            'initial.hitch_angle': Parameter(
                0.0, "Trailer's yaw less tractor's.", 'rad', -3.1, 3.1
            ),
        }
    )
    typical_sizes = MappingProxyType(
        {
            **KinematicBicycle.typical_sizes,
            'trailer.hitch_offset': 1.0,
            'trailer.wheelbase': 3.5,
            'trailer.drawbar': 1.2,
            'trailer.overhang': 1.3,
            'trailer.width': 1.75,
        }
    )

    @property
    def hitch_ahead(self) -> Numbers:
        """How far the hitch is ahead of base_link, in meters."""
        return self.axles[1] - self.config['trailer.hitch_offset']

    def check(self) -> None:
        """Also refuse a trailer with no body, and a start beyond a jackknife."""
        super().check()
        config = self.config
        tail = config['trailer.wheelbase'] + config['trailer.overhang']
        if np.any(config['trailer.drawbar'] >= tail):
            raise UserError('trailer.drawbar must end ahead of the tail, or there is no body')
        if np.any(abs(config['initial.hitch_angle']) > config['trailer.max_angle']):
            raise UserError('initial.hitch_angle must be within trailer.max_angle')

    def velocity(self, state: State, inputs: Inputs) -> Velocity:
        """Return the tractor's, or zero if it would fold a jackknifed trailer further."""
        free = super().velocity(state, inputs)
        folding = state.hitch_angle * self._hitch_rate(state, free) > 0
        stuck = self._is_jackknifed(state) & folding
        return Velocity(*(where(stuck, 0.0, part) for part in free))

    def rates(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Return the rate of the hitch angle."""
        return {'hitch_angle': self._hitch_rate(state, state.velocity)}

    def settle(self, state: State, inputs: Inputs) -> dict[str, Value]:
        """Keep the hitch angle within trailer.max_angle."""
        return {'hitch_angle': limit(state.hitch_angle, self.config['trailer.max_angle'])}

    def standstills(self, state: State) -> dict[str, Condition]:
        """A jackknife holds the vehicle."""
        advice = 'the trailer has jackknifed at trailer.max_angle; pull forward to straighten it'
        return {advice: self._is_jackknifed(state)}

    def range_warnings(self, state: State) -> dict[str, Condition]:
        """Warn of cornering that takes over half the tires' grip."""
        (too_fast,) = super().range_warnings(state).values()
        return {'cornering took over half the grip, where real tires slip; slow down': too_fast}

    def make_links(self) -> Iterator[Link]:
        """Yield the tractor's links, and the trailer with its two wheels."""
        yield from super().make_links()
        config, radius = self.config, self.config.vehicle.wheel_radius
        axle, drawbar, overhang, width = (
            config[f'trailer.{name}'] for name in ('wheelbase', 'drawbar', 'overhang', 'width')
        )
        length = axle + overhang - drawbar
        middle = -drawbar - length / 2
        yield Link(
            'trailer',
            (self.hitch_ahead, 0.0, 0.0),
            turn=Joint('hitch', lambda state: state.hitch_angle),
            parts=(
                box('drawbar', -axle / 2, 1.1 * radius, (axle, 0.08 * width, 0.4 * radius), GLASS),
                box('trailer', middle, 2.1 * radius, (length, width, 0.7 * width), config.rgb),
            ),
            outline=Outline(middle, length, width),
            tf_parameter='wheel_tf',
        )
        left = minimum(0.43 * width, (width - wheel_width(config)) / 2)
        for side, y in (('left', left), ('right', -left)):
            rim_speed = partial(self._trailer_rim_speed, y)
            yield from wheel_links(
                config, f'trailer_{side}', -axle, y, rim_speed, parent='trailer'
            )

    def _is_jackknifed(self, state: State) -> Condition:
        return abs(state.hitch_angle) >= self.config['trailer.max_angle']

    def _trailer_motion(self, state: State, tractor: Velocity) -> tuple[Value, Value]:
        """The trailer's forward speed and yaw rate."""
        hitch = tractor.vx, tractor.vy + tractor.yaw_rate * self.hitch_ahead
        forward, sideways = rotated(*hitch, -state.hitch_angle)
        return forward, sideways / self.config['trailer.wheelbase']

    def _hitch_rate(self, state: State, tractor: Velocity) -> Value:
        return self._trailer_motion(state, tractor)[1] - tractor.yaw_rate

    def _trailer_rim_speed(self, y: Numbers, state: State) -> Value:
        forward, yaw_rate = self._trailer_motion(state, state.velocity)
        return forward - yaw_rate * y
