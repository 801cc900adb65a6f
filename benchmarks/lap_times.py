"""The preset f1tenth_gym beside that simulator, with public controllers that run unchanged.

VEHICLE_SIM_PEERS needs checkouts of f1tenth_gym, f1tenth_planning and f1tenth_benchmarks, the last
with its race lines generated for a friction of 0.9.
"""

import contextlib
import io
import math
import os
import sys
import types
import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np
import yaml
from checkouts import checkouts, import_gym
from report import heading, row

from vehicle_sim import World, load_config
from vehicle_sim.analysis.laps import FinishLine, LapTimer

STEP = 0.01
# The gym's pose is that of the center of gravity, and its lidar is there too.
CG_AHEAD = load_config('f1tenth_gym').vehicle.cg_to_rear_axle
# Each is a duration, and the speed and steering angle at a time.
DRIVES = {
    'flat out': (3, lambda t: (12, 0)),
    'braking': (3, lambda t: (6 if t < 2 else 1, 0)),
    'a steady bend': (5, lambda t: (5, 0.096 * (t >= 2))),
    'speeding up in a bend': (3, lambda t: (3 if t < 2 else 7, 0.096 * (t >= 1))),
    'braking in a bend': (3.5, lambda t: (6 if t < 2.5 else 3, 0.064 * (t >= 2))),
}
PUBLISHED = {
    'follow the gap': {'aut': 19.10, 'esp': 45.78, 'gbr': 39.34, 'mco': 34.99},
    'pure pursuit': {'aut': 16.79, 'esp': 35.92, 'gbr': 31.24, 'mco': 28.08},
}


class OurCar:
    """Its `step` returns x, y, yaw and speed at the center of gravity, and whether it has hit."""

    def __init__(self, map_file=None, **values):
        mount = {'world.map': map_file, 'lidar.x': CG_AHEAD} if map_file else {}
        self.world = World({'preset': 'f1tenth_gym', **mount, **values}, notify=lambda *_: None)

    def reset(self, x, y, yaw):
        rear = x - CG_AHEAD * math.cos(yaw), y - CG_AHEAD * math.sin(yaw), yaw
        self.world.reset(pose=rear)

    def step(self, speed, steering):
        self.state = state = self.world.step(speed=float(speed), steering_angle=float(steering))
        x, y = state.x + CG_AHEAD * math.cos(state.yaw), state.y + CG_AHEAD * math.sin(state.yaw)
        return x, y, state.yaw % math.tau, state.vx, bool(state.collided)


class GymCar:
    """The same for f1tenth_gym's own simulator."""

    def __init__(self, map_file):
        from f110_gym.envs.f110_env import F110Env

        self._env = F110Env(map=str(map_file.with_suffix('')), map_ext='.png', num_agents=1)

    def reset(self, x, y, yaw):
        self._env.sim.reset(np.array([[x, y, yaw]]))

    def step(self, speed, steering):
        seen = self._env.sim.step(np.array([[steering, speed]]))
        names = 'poses_x', 'poses_y', 'poses_theta', 'linear_vels_x', 'collisions'
        return tuple(seen[name][0] for name in names)


def open_drives(folder: Path) -> None:
    heading('Distance between the ends of open-loop drives, m', 'apart', 'allowed')
    ours, theirs = OurCar(), GymCar(folder / 'f1tenth_gym/examples/example_map.yaml')
    for name, (duration, command) in DRIVES.items():
        ends = []
        for car in (ours, theirs):
            # Off the map, where nothing can be hit.
            car.reset(500, 500, 0)
            if car is theirs:
                car._env.sim.agents[0].check_ttc = lambda scan: False
            *_, end = (car.step(*command(k * STEP + 1e-9)) for k in range(round(duration / STEP)))
            ends.append(end[:2])
        row(name, math.dist(*ends), 0.15)


def lap_time(car, start, points, plan) -> float:
    """Of the first lap from the line, or NaN after a crash or two minutes."""
    car.reset(*start)
    line = FinishLine(np.roll(points, -int(np.abs(points - complex(*start[:2])).argmin()) - 5))
    seen, timer = car.step(0, 0), LapTimer(line, *start[:2])
    for _ in range(round(120 / STEP)):
        seen = car.step(*plan(*seen[:4]))
        if seen[4]:
            break
        if timer.advance(*seen[:2], STEP):
            return timer.lap_time
    return math.nan


def first_crash(laps_at) -> float:
    """The least factor on the speed that crashes, to 0.01, if all greater ones do too."""
    low, high = 0.5, 3.0
    while high - low > 0.01:
        middle = (low + high) / 2
        low, high = (low, middle) if math.isnan(laps_at(middle)) else (middle, high)
    return high


def closed_loops(folder: Path) -> None:
    heading('Public controllers, with the gym as the baseline')
    examples = folder / 'f1tenth_gym/examples'
    control = folder / 'f1tenth_planning/examples/control'
    sys.path += [str(examples), str(folder / 'f1tenth_planning')]
    # The example imports a constant for drawing, which would need a display.
    sys.modules['pyglet.gl'] = types.SimpleNamespace(GL_POINTS=0)
    from f1tenth_planning.control.lqr.lqr import LQRPlanner
    from waypoint_follow import PurePursuitPlanner

    settings = Namespace(**yaml.safe_load((examples / 'config_example_map.yaml').read_text()))
    settings.wpt_path = examples / settings.wpt_path
    pursuit = PurePursuitPlanner(settings, 0.3302)
    race_line = np.loadtxt(control / 'Spielberg_raceline.csv', delimiter=';')

    def pursuit_at(factor):
        return lambda x, y, yaw, speed: pursuit.plan(x, y, yaw, 0.8246, 1.375 * factor)

    def lqr_at(factor):
        planner = LQRPlanner(waypoints=race_line)

        def plan(*seen):
            steering, speed = planner.plan(*seen)
            return speed * factor, steering

        return plan

    for name, map_file, start, points, plan_at in (
        (
            'pure pursuit',
            examples / 'example_map.yaml',
            (settings.sx, settings.sy, settings.stheta),
            pursuit.waypoints[:, 1:3] @ [1, 1j],
            pursuit_at,
        ),
        (
            'LQR',
            control / 'Spielberg_map.yaml',
            (0.0, -0.84, 3.40),
            race_line[:, :2] @ [1, 1j],
            lqr_at,
        ),
    ):
        cars = OurCar(map_file, **{'lidar.rate': 0}), GymCar(map_file)
        laps = [
            lambda factor, car=car, given=(start, points), plan_at=plan_at: lap_time(
                car, *given, plan_at(factor)
            )
            for car in cars
        ]
        row(f'{name}: lap time, s', *(each(1.0) for each in laps), '0.99 to 1.01')
        row(f'{name}: factor on its speed at which it crashes', *map(first_crash, laps))


def ten_laps(simulator, planner):
    finished = []
    for _ in range(10):
        seen, done, _ = simulator.reset()
        while not done:
            seen, done = simulator.step(planner.plan(seen))
        if seen['lap_complete']:
            finished.append(seen['laptime'])
    return finished


def benchmark_laps(folder: Path) -> None:
    """Their own harness times the laps, from its ten starts, around our car, scan and walls."""
    os.chdir(folder / 'f1tenth_benchmarks')
    sys.path.append('.')
    from f1tenth_benchmarks.classic_racing.GlobalPurePursuit import GlobalPurePursuit
    from f1tenth_benchmarks.mapless_racing.FollowTheGap import FollowTheGap
    from f1tenth_benchmarks.simulator import F1TenthSim_TrueLocation

    class Theirs(F1TenthSim_TrueLocation):
        def __init__(self, track):
            super().__init__(track, 'unused', 'unused', save_detail_history=False)
            self.pr.disable()

        def save_data_frame(self):
            pass

    class Ours(Theirs):
        """If collisions are only reported, their test decides: four corners, 25 times a second."""

        def __init__(self, track, collisions='stop'):
            super().__init__(track)
            self.collisions = collisions
            values = {'noise.lidar': 0.01, 'world.collisions': collisions}
            self.car = car = OurCar(f'maps/{track}.yaml', **values)
            dynamics = self.dynamics_simulator

            def update_pose(steering, speed):
                x, y, yaw, speed, _ = car.step(speed, steering)
                dynamics.state = np.array([x, y, car.state.steering_angle, speed, yaw, 0, 0])
                return dynamics.state

            dynamics.update_pose, dynamics.reset = update_pose, lambda pose: car.reset(*pose)
            self.scan_simulator.scan = lambda pose: np.array(car.state.readings.scan.ranges, float)

        def check_vehicle_collision(self, pose):
            if self.collisions == 'report':
                return super().check_vehicle_collision(pose)
            return bool(self.car.state.collided)

    planners = {
        'follow the gap': FollowTheGap('vehicle_sim'),
        'pure pursuit': GlobalPurePursuit('vehicle_sim', extra_params={'racetrack_set': 'mu90'}),
    }
    heading('f1tenth_benchmarks, ten laps each')
    for name, planner in planners.items():
        for track, published in PUBLISHED[name].items():
            planner.set_map(track)
            with contextlib.redirect_stdout(io.StringIO()):
                ours, theirs = (ten_laps(kind(track), planner) for kind in (Ours, Theirs))
                lax = ten_laps(Ours(track, 'report'), planner) if len(ours) < len(theirs) else ours
            mean = np.mean(ours or lax or [math.nan])
            row(f'{name} on {track}: lap time against the published, s', mean, published)
            row('  against their simulator, s', mean, np.mean(theirs))
            row('  laps finished', len(ours), len(theirs))
            if lax is not ours:
                row('  laps finished by their collision test', len(lax), len(theirs))


def lap_times() -> None:
    folder = checkouts()
    if folder and import_gym(folder):
        warnings.simplefilter('ignore')
        open_drives(folder)
        closed_loops(folder)
        benchmark_laps(folder)
