import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pytest import approx

from vehicle_sim import animate, evaluate, load_config, plot_run, score, simulate
from vehicle_sim.environment.outlines import outlines_of
from vehicle_sim.environment.settings import environment_of
from vehicle_sim.models import make_model

HALF_WIDTH = 0.31 / 2


def post(name, x, y):
    return {'world': {'obstacles': {name: {'x': x, 'y': y, 'radius': 0.2}}}}


def go(time, state):
    return {'speed': 2.0}


def test_the_clearance_of_a_pass_is_its_offset_less_the_half_widths():
    fleet = load_config('f1tenth', {**post('a', 3, 1), 'initial.y': [0.0, 0.5]})
    metrics = score(simulate(fleet, {'speed': 2}, 4))
    assert metrics.min_clearance == approx(np.array([0.8, 0.3]) - HALF_WIDTH, abs=2e-4)
    assert list(metrics.collisions) == [0, 0]


@pytest.mark.parametrize('steering', [0.0, 0.02, 0.35])
def test_the_clearance_on_a_map_is_the_least_of_all_steps(steering):
    config = load_config('f1tenth', {'world.map': 'race_track', 'initial.y': -0.4})
    run = simulate(
        config, {'speed': 1.0, 'steering_angle': steering}, 1.5 if steering > 0.1 else 4
    )
    world, model = environment_of(config), make_model(config)
    boxes = (outlines_of(model, run.state_at(row))[0] for row in range(len(run.time)))
    assert score(run).min_clearance == approx(min(world.clearance([b]) for b in boxes), abs=2e-4)


def test_each_contact_counts_once():
    posts = {'world.collisions': 'report', 'world.obstacles.b': {'x': 6, 'radius': 0.2}}
    metrics = score(simulate(load_config('f1tenth', {**post('a', 3, 0), **posts}), go, 5))
    assert (metrics.collisions, metrics.min_clearance) == (2, 0)


def test_a_collision_fails_its_case_and_the_report_shows_the_map_once(folder):
    overrides = {'world.map': 'race_track', 'world.obstacles.Cone': {'x': 3, 'radius': 0.2}}
    vary = {'world.obstacles.Cone.y': [0, 0.8]}
    result = evaluate('f1tenth', go, overrides=overrides, vary=vary, duration=3, report='r.html')
    hit, missed = result.cases
    assert 'collided after 1.' in hit.reason and hit.metrics.duration < 2 and missed.passed
    assert hit.metrics.min_clearance == 0
    page = Path('r.html').read_text()
    assert page.count('data:image/png') == 1 and page.count('<path class="obstacle"') == 2
    assert page.count('<title>collision at') == 2


def test_a_map_that_is_missing_is_refused_and_one_that_changed_is_read_again(command):
    line = 'evaluate f1tenth --controller mine:circle --vary world.map=race_track,nowhere.yaml'
    status, out, error = command(line)
    assert status == 1 and not out and 'nowhere.yaml' in error
    keys = 'resolution: 1\norigin: [5, 5, 0]\nnegate: 0\noccupied_thresh: 0.6\nfree_thresh: 0.2'
    Path('m.yaml').write_text(f'image: m.pgm\n{keys}')
    for gray, cell in ((0, 100), (255, 0)):
        Image.new('L', (2, 2), gray).save('m.pgm')
        assert environment_of(load_config(None, {'world.map': 'm.yaml'})).grid.cells[0, 0] == cell


def test_pictures_show_the_obstacle_and_the_collision(folder):
    run = simulate(load_config('f1tenth', post('a', 1.2, 0)), go, 1)
    figure = plot_run(run)
    assert 'collision' in [text.get_text() for text in figure.axes[1].get_legend().get_texts()]
    assert figure.axes[0].lines[-1].get_xdata() == approx([run.x[-1]], abs=1e-3)
    animate(run, 'run.gif')
    with Image.open('run.gif') as gif:
        gif.seek(gif.n_frames - 1)
        ahead = np.asarray(gif.convert('RGB'))[233, 355]
    assert tuple(ahead) == approx((0xA0, 0x78, 0x50), abs=12)


def test_a_bag_scores_as_its_run_does(command):
    pytest.importorskip('rosbags')
    from rosbags.rosbag2 import Writer
    from rosbags.typesys import Stores, get_typestore

    config = load_config('f1tenth', {**post('a', 2, 2), 'world.collisions': 'report'})
    run = simulate(config, {'speed': 2, 'yaw_rate': 1}, 7)
    store = get_typestore(Stores.ROS2_HUMBLE)
    kinds = {name.rpartition('/')[2]: kind for name, kind in store.types.items()}
    with Writer('bag', version=8) as bag:
        odom = bag.add_connection('/odom', 'nav_msgs/msg/Odometry', typestore=store)
        contact = bag.add_connection('/collision', 'std_msgs/msg/Bool', typestore=store)
        for row, time in enumerate(run.time):
            state, ns = run.state_at(row), round((100 + time) * 1e9)
            turn = kinds['Quaternion'](0, 0, math.sin(state.yaw / 2), math.cos(state.yaw / 2))
            pose = kinds['Pose'](kinds['Point'](state.x, state.y, 0), turn)
            vector = kinds['Vector3']
            twist = kinds['Twist'](vector(state.vx, 0, 0), vector(0, 0, state.yaw_rate))
            message = kinds['Odometry'](
                kinds['Header'](kinds['Time'](*divmod(ns, 10**9)), 'map'),
                'base_link',
                kinds['PoseWithCovariance'](pose, np.zeros(36)),
                kinds['TwistWithCovariance'](twist, np.zeros(36)),
            )
            bag.write(odom, ns, store.serialize_cdr(message, odom.msgtype))
            if row == 0 or run.collided[row] != run.collided[row - 1]:
                flag = kinds['Bool'](bool(run.collided[row]))
                bag.write(contact, ns, store.serialize_cdr(flag, contact.msgtype))
    beside = '--config f1tenth --set world.obstacles.a.y=2 --set world.obstacles.a.radius=1'
    status, out, _ = command('score bag --path circle.csv --json s.json')
    assert status == 1 and 'the vehicle collided' in out
    found, expected = json.loads(Path('s.json').read_text())['cases'][0], score(run, 'circle.csv')
    for name in (
        'duration',
        'distance',
        'laps',
        'lap_time',
        'max_cross_track_error',
        'collisions',
    ):
        assert found['metrics'][name] == approx(expected[name]), name
    assert 'the vehicle collided' in command('score bag --topic odom')[1]
    assert command(f'score bag --column collided=none --json s.json {beside}')[0] == 0
    metrics = json.loads(Path('s.json').read_text())['cases'][0]['metrics']
    assert metrics['min_clearance'] == approx(1 - HALF_WIDTH, abs=0.1)


def test_where_all_cases_collide_the_value_that_does_so_soonest_hurts_most(command):
    posts = '--set world.obstacles.a.radius=0.2 --vary world.obstacles.a.x=3,2 --vary seed=1,2'
    out = command(f'evaluate f1tenth --controller mine:circle --vary-arg radius=1e9 {posts}')[1]
    assert out.startswith('FAIL  case 3') and 'world.obstacles.a.x=2 hurts most' in out
