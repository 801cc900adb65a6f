"""The kinematic models: two integrators, three reference points, and steering by rate."""

import numpy as np
from matplotlib.figure import Figure

from vehicle_sim import load_config, simulate

figure = Figure(figsize=(13, 5), constrained_layout=True)
integrators, points, by_rate = figure.subplots(1, 3)

# Left 7 and right 13 rad/s make a circle of 0.5 m. A coarse step shows Euler's error.
robot = {
    'model': 'differential_drive',
    'rate': 4,
    'vehicle': {'wheel_radius': 0.05, 'track_width': 0.3},
}
for integrator in ('euler', 'rk4'):
    config = load_config(None, {**robot, 'integrator': integrator})
    run = simulate(config, {'left_wheel_speed': 7, 'right_wheel_speed': 13}, duration=6)
    error = np.hypot(run.x - 0.5 * np.sin(run.time), run.y - 0.5 * (1 - np.cos(run.time))).max()
    integrators.plot(run.x, run.y, '.-', label=f'{integrator}: off by up to {error:.2g} m')
integrators.set_title('Differential drive at 4 Hz')

# Each point moves at 5 m/s, on a circle of its own.
for point in ('rear_axle', 'center_of_gravity', 'front_axle'):
    config = load_config(None, {'reference_point': point})
    run = simulate(config, {'speed': 5, 'steering_angle': 0.2}, duration=10)
    points.plot(run.x, run.y, label=f'{point}: {run.yaw_rate[-1]:.4f} rad/s')
    print(f'{point}: ends at x {run.x[-1]:.6f}, y {run.y[-1]:.6f}')
points.set_title('Bicycle at 5 m/s and 0.2 rad')

config = load_config(None, {'reference_point': 'center_of_gravity'})
run = simulate(config, {'speed': 5, 'steering_rate': 0.05}, duration=10)
by_rate.plot(run.x, run.y, label='0.05 rad/s for 10 s')
by_rate.set_title('Bicycle steered by rate')
print(f'steering by rate: ends at x {run.x[-1]:.6f}, y {run.y[-1]:.6f}')

for axes in figure.axes:
    axes.set(xlabel='x (m)', ylabel='y (m)')
    axes.set_aspect('equal', adjustable='datalim')
    axes.legend(loc='upper center', bbox_to_anchor=(0.5, -0.14))
figure.savefig('kinematic_models.png')
print('wrote kinematic_models.png')
