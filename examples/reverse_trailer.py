"""Backing a semi-trailer onto a line, with LQR on the model that `linearize` gives."""

import numpy as np
from scipy.linalg import solve_discrete_are

from vehicle_sim import animate, linearize, load_config, plot_run, simulate

SPEED = -2.0

truck = load_config('semi_truck', {'initial.y': 3.0, 'initial.hitch_angle': 0.1})
linear = linearize(truck, speed=SPEED)
a, b = linear.discretized(truck.period)

# Speed is held, so x and its input drop out.
names = 'y', 'yaw', 'hitch_angle'
kept = [linear.states.index(name) for name in names]
a, b = a[np.ix_(kept, kept)], b[np.ix_(kept, [linear.inputs.index('steering_angle')])]
state_cost, steering_cost = np.diag([0.01, 1.0, 1.0]), np.eye(1) * 4
cost = solve_discrete_are(a, b, state_cost, steering_cost)
(gains,) = np.linalg.solve(steering_cost + b.T @ cost @ b, b.T @ cost @ a)


def back_up(time, state):
    errors = [getattr(state, name) for name in names]
    return {'speed': SPEED, 'steering_angle': -gains @ errors}


run = simulate(truck, back_up, duration=60)
print(
    f'after {-run.x[-1]:.0f} m in reverse: {abs(run.y[-1]):.2f} m off the line, '
    f'with the hitch at up to {np.degrees(abs(run.hitch_angle).max()):.0f}°'
)
line = [(0, 0), (run.x[-1], 0)]
plot_run(run, 'reverse_trailer.png', line)
animate(run, 'reverse_trailer.gif', progress=True)
print('wrote reverse_trailer.png and reverse_trailer.gif')
