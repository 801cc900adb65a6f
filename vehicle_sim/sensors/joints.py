"""How far each joint is turned, and how fast it turns, as the encoders have it."""

from typing import NamedTuple

from vehicle_sim.arrays import Numbers
from vehicle_sim.equations.compiler import Kernel
from vehicle_sim.models.base import Model
from vehicle_sim.models.links import Joint
from vehicle_sim.models.state import State
from vehicle_sim.sensors.dead_reckoning import Values, body_motion, encoders, implied_state
from vehicle_sim.vehicle.kernels import Kernels


class JointMotion(NamedTuple):
    """Each joint's angle in rad and its rate in rad/s, in the order of `joints_of`."""

    positions: tuple[Numbers, ...]
    velocities: tuple[Numbers, ...]


def joints_of(model: Model) -> list[Joint]:
    """Return a model's joints: those that turn about z, and then those that spin about y."""
    turning = [link.turn for link in model.links if link.turn]
    return turning + [link.spin for link in model.links if link.spin]


class JointEncoders:
    """Integrates the joints' angles from a vehicle's states, and keeps them as `motion`."""

    def __init__(self, kernels: Kernels, state: State) -> None:
        self.configure(kernels)
        self.reset(state)

    def configure(self, kernels: Kernels) -> None:
        """Take the equations of a vehicle whose parameters have changed."""
        self._kernels = kernels
        self._no_errors = (0.0,) * len(encoders(kernels.model, kernels.model.state_type()))
        self._zeros = (0.0,) * len(joints_of(kernels.model))
        self._exact = self._compile(None)
        self._noisy: Kernel | None = None

    def reset(self, state: State) -> None:
        """Start with the wheels at angle 0, and the other joints as this state has them."""
        still = self._exact(self._zeros, state, state, None)
        self.motion = JointMotion(*self._exact(still[0], state, state, None))

    def update(self, before: State, state: State, errors: Values | None) -> None:
        """Take a step. `errors` are those of the odometry's encoders, if it has any."""
        kernel = self._exact
        if errors:
            kernel = self._noisy = self._noisy or self._compile(self._no_errors)
        self.motion = tuple.__new__(
            JointMotion, kernel(self.motion.positions, before, state, errors)
        )

    def _compile(self, errors: Values | None) -> Kernel:
        state = self._kernels.model.state_type()
        return self._kernels.compiled(_moved, self._zeros, state, state, errors)


def _moved(
    model: Model, positions: Values, before: State, after: State, errors: Values | None
) -> JointMotion:
    period, turning = model.config.period, sum(1 for link in model.links if link.turn)
    forward, left, turn = body_motion(before, after)
    per_chord = (1 + turn * turn / 24) / period
    mean = after._replace(vx=forward * per_chord, vy=left * per_chord, yaw_rate=turn / period)
    true = encoders(model, after)
    read = tuple(a + b for a, b in zip(true, errors, strict=True)) if errors else true
    as_read, as_true = implied_state(model, after, read), implied_state(model, after, true)
    moved, rates = [], []
    for index, (joint, old) in enumerate(zip(joints_of(model), positions, strict=True)):
        error = joint.equation(as_read) - joint.equation(as_true)
        now = joint.equation(after) + error
        if index < turning:
            moved.append(now)
            rates.append((now - old) / period)
        else:
            moved.append(old + (joint.equation(mean) + error) * period)
            rates.append(now)
    return JointMotion(tuple(moved), tuple(rates))
