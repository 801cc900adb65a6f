"""Other packages' models, sound and broken, and the check for their authors."""

import itertools
import math

import numpy as np
import pytest

from vehicle_sim import SimulationWarning, UserError, World, check_model, load_config, simulate
from vehicle_sim.cli.main import main
from vehicle_sim.equations import sqrt, where
from vehicle_sim.modeling import KinematicBicycle, Link, Parameter
from vehicle_sim.models import MODELS, all_parameters, plugins

CALLS = itertools.count()


class Odometer(KinematicBicycle):
    states = ('distance',)
    own_parameters = {'odometer.gain': Parameter(1.0, 'Of the count.', '', 0, 10)}  # noqa: RUF012

    def rate(self, state):
        return abs(state.vx) * self.config['odometer.gain']

    def rates(self, state, inputs):
        return {'distance': self.rate(state)}


def with_rate(rate):
    return type('Faulty', (Odometer,), {'rate': rate})


DividesByRest = with_rate(lambda self, state: 1 / state.vx)
RootOfReverse = with_rate(lambda self, state: sqrt(state.vx))
UsesMath = with_rate(lambda self, state: math.sin(state.vx))
Remembers = with_rate(lambda self, state: float(next(CALLS)))
MixesVehicles = with_rate(lambda self, state: np.mean(self.wheelbase))
ForgetsARate = type('Faulty', (KinematicBicycle,), {'states': ('distance',)})
Redeclares = type('Faulty', (KinematicBicycle,), {'own_parameters': {'rate': Parameter(5.0, '')}})


class Orphan(KinematicBicycle):
    def make_links(self):
        return [*super().make_links(), Link('hook', parent='crane')]


class Boat(KinematicBicycle):
    states = ('vx',)
    own_parameters = {'odometer.gain': Parameter(600.0, 'As another has it.', '', 0, 999)}  # noqa: RUF012

    def velocity(self, state, inputs):
        return self.rolling_velocity((state.vx,), inputs.steering_angle)

    def rates(self, state, inputs):
        return {'vx': (inputs.speed - state.vx) / 0.5}


ReadsAForce = with_rate(lambda self, state: self.config['disturbance.force_y'])
Capitals = type('Faulty', (Odometer,), {'states': ('SOC',)})
Bodiless = type('Faulty', (Odometer,), {'make_links': lambda self: [Link('base_link')]})

Unmoved = type('Faulty', (Boat,), {'velocity': KinematicBicycle.velocity})
Adrift = type('Faulty', (Boat,), {'states': (), 'rates': KinematicBicycle.rates})
Twins = type(
    'Faulty', (Odometer,), {'make_links': lambda self: [*Orphan(self.config).make_links()][:3] * 2}
)
FailsAhead = with_rate(lambda self, state: 1 / where(state.x > 1, 0.0, 1.0))


class SlipsAhead(KinematicBicycle):
    def velocity(self, state, inputs):
        return self.rolling_velocity((inputs.speed * sqrt(1 - state.x // 1 * 2),), 0.0)

    def range_warnings(self, state):
        return {'too slow': 1 / state.vx > 1000}


FAULTS = {
    'Unmoved': 'rates and velocity disagree: vx is one of its states',
    'Adrift': 'rates and velocity disagree: velocity returns state.vx',
    'Twins': 'base_link must be named once',
    'ReadsAForce': 'inputs.conditions',
    'Capitals': 'lower case',
    'Bodiless': 'no link has an outline',
    'DividesByRest': 'at rest, an equation failed',
    'RootOfReverse': 'in reverse, an equation failed',
    'UsesMath': r'use the functions of vehicle_sim.equations.*test_plugins.py line \d+',
    'Remembers': 'when compiled',
    'MixesVehicles': 'distance differs between a batch and a single run',
    'ForgetsARate': r"has the states \['distance'\], but rates for \[\]",
    'Redeclares': 'rate is a shared parameter',
    'Orphan': 'hook must be named once, and come after its parent',
    'Missing': "has no attribute 'Missing'",
    'FAULTS': 'not a subclass of Model',
}


@pytest.fixture(autouse=True)
def _installed(tmp_path, monkeypatch):
    names = 'Odometer', 'Boat', 'FailsAhead', 'SlipsAhead', *FAULTS
    entries = [f'{name.lower()} = test_plugins:{name}' for name in names]
    entries += ['kinematic_bicycle = test_plugins:UsesMath']
    record = tmp_path / 'mine-1.0.dist-info'
    record.mkdir()
    (record / 'METADATA').write_text('Name: mine\nVersion: 1.0\n')
    (record / 'entry_points.txt').write_text('\n'.join(['[vehicle_sim.models]', *entries]))
    monkeypatch.syspath_prepend(tmp_path)
    caches = plugins._entry_points, all_parameters
    for cache in caches:
        cache.cache_clear()
    yield
    for cache in caches:
        cache.cache_clear()


@pytest.mark.parametrize('model', [*MODELS, 'odometer', 'boat'])
def test_a_sound_model_passes(model):
    assert check_model(model) is None


@pytest.mark.parametrize(('name', 'fault'), FAULTS.items())
def test_a_broken_model_is_named_in_one_line(name, fault):
    with pytest.raises(
        UserError, match=f'^the model {name.lower()} is broken: .*{fault}'
    ) as caught:
        check_model(name)
    assert '\n' not in str(caught.value)


def test_broken_models_stop_nobody_else_and_change_no_default(capsys):
    odometer = load_config({'model': 'odometer', 'odometer.gain': 2, 'initial.distance': 1})
    assert simulate(odometer, {'speed': -1}, 1).distance[-1] == pytest.approx(3)
    assert load_config().rate == 100 and MODELS['kinematic_bicycle'] is KinematicBicycle
    assert (
        main(['simulate', '--maneuver', 'step', '--set', 'x.y=1', '--set', 'model=missing']) == 1
    )
    assert 'the model missing is broken' in capsys.readouterr().err
    assert main(['analyze', '--speed', '5', '--set', 'model=odometer']) == 1
    assert 'analyze covers only' in capsys.readouterr().err


@pytest.mark.parametrize('rate', [100, 1000])
def test_the_drive_lags_by_itself_whatever_the_model_makes_of_its_speed(rate):
    boat = load_config({'model': 'boat', 'rate': rate, 'drive.time_constant': 0.25})
    run = simulate(boat, {'speed': 1, 'yaw_rate': 0.1}, 2)
    assert run.vx == pytest.approx((1 - np.exp(-2 * run.time)) ** 2, abs=1e-6)
    assert run.yaw_rate == pytest.approx(0.1 * run.vx)


def test_a_plug_ins_parameters_are_its_own(tmp_path):
    assert load_config({'model': 'boat', 'odometer.gain': 700})['odometer.gain'] == 700
    with pytest.raises(UserError, match='from 0 to 10'):
        load_config({'model': 'odometer', 'odometer.gain': 700})
    path = tmp_path / 'shared.yaml'
    path.write_text('/**:\n  ros__parameters: {odometer.port: 1, rate: 5}')
    with pytest.warns(SimulationWarning, match='odometer.port is not our parameter'):
        assert load_config(path).rate == 5


@pytest.mark.parametrize('model', ['failsahead', 'slipsahead'])
@pytest.mark.parametrize('speed', [2.0, np.array([2.0, 0.1])])
def test_a_vehicle_whose_equations_fail_stops_as_diverged_and_the_rest_go_on(model, speed):
    world = World({'vehicles': ['a', 'b'], 'a.model': model, 'b.initial.y': 9})
    world.agents[0].sensors.track_joints()
    world['b'].command(speed=3)
    with pytest.warns(SimulationWarning) as said:
        states = [world.step(speed=speed) for _ in range(100)]
    assert sum('divides by zero' in str(each.message) for each in said) == 1
    assert np.ravel(states[-1].diverged).tolist() == [1, 0][: np.size(speed)]
    assert np.ravel(states[-1].x)[0] == pytest.approx(0.99, abs=0.011)
    assert not np.ravel(world.step(speed=-1).vx)[0]
    assert world['b'].state.x == pytest.approx(3.03)


@pytest.mark.parametrize(
    'values',
    [
        {'model': 'twins'},
        {'model': 'differential_drive', 'frames.left_wheel': 'right_wheel'},
        {'model': 'differential_drive', 'frames.left_wheel': 'imu_link'},
        {'joints.rear_left_wheel': 'rear_right_wheel_joint'},
    ],
)
def test_two_links_or_joints_of_one_name_are_refused(values, capsys):
    with pytest.raises(UserError, match=r'named once|which is taken'):
        World(values)
    assert main(['urdf', *(f'--set={name}={value}' for name, value in values.items())]) != 0
    assert not capsys.readouterr().out
