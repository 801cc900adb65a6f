"""A sedan at 80 km/h, steered by a sine of 10°: where linear tires stop being true."""

import math

from vehicle_sim import Maneuver, analyze, animate, load_config, plot_run, simulate

SPEED = 80 / 3.6

cars = {
    model: load_config(None, {'model': model, 'reference_point': 'center_of_gravity'})
    for model in ('linear_bicycle', 'pacejka_bicycle')
}

steady = analyze(cars['linear_bicycle'], SPEED, math.radians(1)).steady_state
print(
    f'steady state at 1°: slip angle {steady.slip_angle:.8f} rad, '
    f'yaw rate {steady.yaw_rate:.7f} rad/s, {steady.lateral_acceleration:.6f} m/s² sideways'
)

# At 1° the two cars agree. At 10° the linear one takes 2 g from tires that have 1 g to give.
for degrees in (1, 10):
    sine = Maneuver('sine', SPEED, math.radians(degrees), frequency=0.2)
    runs = {model: simulate(car, sine, duration=10) for model, car in cars.items()}
    for model, run in runs.items():
        print(
            f'{degrees}°, {model}: up to {abs(run.ay).max() / 9.81:.2f} g, '
            f'ends at x {run.x[-1]:.6f}, y {run.y[-1]:.6f}'
        )

plot_run(runs, 'sine_study.png')
animate(runs['linear_bicycle'], 'sine_study.gif', progress=True)
print('wrote sine_study.png and sine_study.gif')
