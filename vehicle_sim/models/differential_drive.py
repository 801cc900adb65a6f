"""A robot that turns by driving its left and right wheels at different speeds.

The wheels do not slip, and base_link and the center of gravity lie midway between them. A
skid-steered robot is the same with a wider effective track. Valid while the tires grip.
"""

from types import MappingProxyType

from vehicle_sim.equations.functions import where
from vehicle_sim.models.base import GRAVITY, Inputs, Model, ReadingNoise, Velocity, Wheel
from vehicle_sim.models.bicycle import FORCE_PARAMETERS, LATERAL_PARAMETERS
from vehicle_sim.parameters.declaration import Value


class DifferentialDrive(Model):
    commands = frozenset({'speed', 'yaw_rate', 'left_wheel_speed', 'right_wheel_speed'})
    ignores = (
        *FORCE_PARAMETERS,
        *LATERAL_PARAMETERS,
        'steering.',
        'noise.steering',
        'reference_point',
        'vehicle.cg_to_rear_axle',
    )
    # The track and wheel radius are the TurtleBot3 Burger's.
    typical_sizes = MappingProxyType(
        {
            'track_width': 0.16,
            'wheelbase': 0.11,
            'wheel_radius': 0.033,
            'length': 0.16,
            'width': 0.178,
        }
    )
    steered = False

    @property
    def cg_ahead(self) -> Value:
        return 0.0

    @property
    def effective_track(self) -> Value:
        return self.config.vehicle.track_width * self.config.vehicle.skid_factor

    @property
    def wheels(self) -> tuple[Wheel, ...]:
        body = self.config.vehicle
        half = body.wheelbase / 2
        axles = {'front_': half, 'rear_': -half} if body.four_wheels else {'': 0.0}
        return tuple(
            Wheel(axle + side, x, sign * body.track_width / 2)
            for axle, x in axles.items()
            for side, sign in (('left', 1), ('right', -1))
        )

    def velocity(self, integrated: Velocity, inputs: Inputs) -> Velocity:
        return Velocity(inputs.speed, 0.0, inputs.yaw_rate)

    def range_warnings(
        self, velocity: Velocity, steering_angle: Value, ax: Value
    ) -> dict[str, Value]:
        advice = 'cornering passed 1 g, where a real robot slides or tips; slow down'
        return {advice: abs(velocity.vx * velocity.yaw_rate) > GRAVITY}

    def rolling_offset(self, wheel: Wheel) -> Value:
        return wheel.y * self.config.vehicle.skid_factor

    def readings(self, vx: Value, yaw_rate: Value, steering_angle: Value) -> tuple[Value, Value]:
        turning = yaw_rate * self.effective_track / 2
        return vx - turning, vx + turning

    def reading_noise(self, readings: tuple[Value, Value]) -> tuple[ReadingNoise, ReadingNoise]:
        noise = self.config.noise
        left, right = (
            ReadingNoise(where(abs(speed) > 1e-6, noise.wheel_speed, 0.0), noise.wheel_scale, 0.0)
            for speed in readings
        )
        return left, right

    def twist_from(self, readings: tuple[Value, Value]) -> tuple[Value, Value, Value]:
        left, right = readings
        return (right + left) / 2, 0.0, (right - left) / self.effective_track
