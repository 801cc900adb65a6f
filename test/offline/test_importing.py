"""What `vehicle-sim import` makes of small robots whose true values are known."""

import ast
import math
import re
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from urdf_parts import (
    BOX,
    axle,
    beams,
    classic_lidar,
    drive,
    frame,
    joint,
    link,
    plugin,
    robot,
    sensor,
    swiveled_wheel,
    wheel,
)

import vehicle_sim
from vehicle_sim import UserError, World, import_robot, load_config, simulate
from vehicle_sim.cli.main import main
from vehicle_sim.formats.urdf import read_urdf

CONTROLLER = """
base:
  ros__parameters:
    left_wheel_names: [l_j]
    right_wheel_names: [r_j]
    wheel_separation: 0.32
    wheel_radius: 5e-2
    wheel_separation_multiplier: 1.1
    cmd_vel_timeout: 0.25
    use_stamped_vel: false
    linear:
      x: {max_velocity: 0.7, min_velocity: -0.2, max_acceleration: 1.5, min_acceleration: -3.0}
    angular.z: {has_velocity_limits: false, max_velocity: 9.0, max_acceleration: 2.0}
"""
COSTMAP = 'local_costmap:\n  local_costmap:\n    ros__parameters:\n      {}\n'
FOUR_WHEELS = axle('f', 0.2) + axle('b', -0.1)
CAR = axle('b', -0.1) + swiveled_wheel('fl', 0.3, 0.15) + swiveled_wheel('fr', 0.3, -0.15)
TRIANGLE = (
    'solid a\nfacet normal 0 0 1\nouter loop\nvertex 500 0 0\nvertex -200 300 0\n'
    'vertex -200 -300 0\nendloop\nendfacet\nendsolid a\n'
)
COLLADA = """<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><unit name="millimeter" meter="0.001"/><up_axis>Y_UP</up_axis></asset>
<library_geometries><geometry id="g"><mesh><source id="p">
<float_array id="a" count="9">400 0 0 -300 300 0 -300 -300 0</float_array><technique_common>
<accessor source="#a" count="3" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#p"/></vertices><triangles count="1">
<input semantic="VERTEX" source="#v" offset="0"/><p>0 1 2</p></triangles></mesh></geometry>
</library_geometries><library_visual_scenes><visual_scene id="s"><node id="n">
<translate>100 0 0</translate><instance_geometry url="#g"/></node></visual_scene>
</library_visual_scenes><scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)
    return name


def package(folder, name):
    save(f'{folder}/package.xml', f'<package><name>{name}</name></package>')


def imported(text, *files, **overrides):
    """The robot as its written file loads, and the report."""
    names = [save(f'file{number}.yaml', each) for number, each in enumerate(files)]
    changes = {name.replace('__', '.'): value for name, value in overrides.items()}
    result = import_robot(save('bot.urdf', text), names, overrides=changes)
    result.write('out.yaml')
    return load_config('out.yaml'), result.report()


def values_of(config, expected):
    return {name: config[name] for name in expected}


def corners_of(config):
    return np.array(ast.literal_eval(config.vehicle.footprint))


def extent_of(config):
    return [*corners_of(config).min(axis=0), *corners_of(config).max(axis=0)]


def test_a_controller_beats_the_wheels_and_the_other_value_is_named():
    config, report = imported(robot(axle(x=0.1)), CONTROLLER)
    expected = {
        'vehicle.track_width': 0.32,
        'vehicle.wheel_radius': 0.05,
        'vehicle.skid_factor': 1.1,
        'vehicle.axle_offset': 0.1,
        'frames.base_height': 0.05,
        'command_timeout': 0.25,
        'drive.max_speed': 0.7,
        'drive.max_reverse_speed': 0.2,
        'drive.max_acceleration': 1.5,
        'drive.max_deceleration': 3,
        'drive.max_yaw_rate': 0,
        'drive.max_yaw_acceleration': 2,
    }
    assert values_of(config, expected) == approx(expected)
    assert (config.joints.left_wheel, config.joints.right_wheel) == ('l_j', 'r_j')
    assert [config.topic(n) for n in ('cmd_vel', 'odom')] == [
        'base/cmd_vel_unstamped',
        'base/odom',
    ]
    assert "0.32 in file0.yaml (base), which is taken, and 0.3 in the URDF's wheels" in report
    lines = Path('out.yaml').read_text().splitlines()[3:]
    assert len(lines) < 25 and all('  # ' in line for line in lines)
    # It turns about the middle of its axle, which is ahead of base_link.
    run = simulate(config, {'speed': 0, 'yaw_rate': 1}, 3)
    assert np.hypot(run.x - 0.1, run.y) == approx(0.1, abs=1e-3) and run.x.max() > 0.19


@pytest.mark.parametrize(
    ('filename', 'values'),
    [
        (
            'libgazebo_ros_diff_drive.so',
            {
                'leftJoint': 'l_j',
                'rightJoint': 'r_j',
                'wheelDiameter': 0.12,
                'wheelAcceleration': 2,
            }
            | {'robotNamespace': '/a', 'commandTopic': 'go', 'robotBaseFrame': 'foot'},
        ),
        (
            'libgazebo_ros_diff_drive.so',
            {'left_joint': 'l_j', 'right_joint': 'r_j', 'wheel_diameter': 0.12}
            | {'ros': {'namespace': 'a', 'remapping': 'cmd_vel:=go'}}
            | {'max_wheel_acceleration': 2, 'robot_base_frame': 'foot'},
        ),
        (
            'gz-sim-diff-drive-system',
            {'left_joint': 'l_j', 'right_joint': 'r_j', 'wheel_radius': 0.06}
            | {'topic': '/a/go', 'max_linear_acceleration': 2, 'child_frame_id': 'foot'},
        ),
    ],
    ids=['ROS 1', 'Gazebo Classic', 'new Gazebo'],
)
def test_each_generation_of_gazebos_tags_gives_the_same_drive(filename, values):
    config, _ = imported(robot(axle(), frame('foot', '-0.1 0 -0.05'), drive(filename, values)))
    expected = {'vehicle.wheel_radius': 0.06, 'drive.max_acceleration': 2, 'frames.base_height': 0}
    assert values_of(config, expected) == approx(expected)
    assert (config.frames.base, config.vehicle.axle_offset) == ('foot', approx(0.1))
    assert (config.model, config.topic('cmd_vel')) == ('differential_drive', 'a/go')


def test_four_wheels_need_a_word_on_whether_they_skid():
    with pytest.raises(UserError, match='--set model=differential_drive or model=omnidirectional'):
        imported(robot(FOUR_WHEELS))
    skidding, _ = imported(robot(FOUR_WHEELS), model='differential_drive')
    mecanum, _ = imported(robot(FOUR_WHEELS, drive('libgazebo_ros_planar_move.so', {})))
    assert skidding.vehicle.four_wheels and mecanum.model == 'omnidirectional'
    expected = {'vehicle.wheelbase': 0.3, 'vehicle.track_width': 0.3, 'vehicle.axle_offset': 0.05}
    for config in (skidding, mecanum):
        assert values_of(config, expected) == approx(expected)
        assert (config.joints.front_right_wheel, config.joints.rear_left_wheel) == ('fr_j', 'bl_j')


def test_a_car_steers_until_its_inner_wheel_meets_its_stop():
    config, report = imported(robot(CAR))
    assert config.model == 'kinematic_bicycle' and 'since it has steered wheels' in report
    expected = {'vehicle.wheelbase': 0.4, 'vehicle.axle_offset': -0.1, 'steering.max_rate': 2}
    assert values_of(config, expected) == approx(expected)
    assert config.joints.front_left_steering == 'fl_up_j'
    run = simulate(config, {'speed': 1, 'steering_angle': 1}, 2)
    turning_radius = run.vx[-1] / run.yaw_rate[-1]
    assert math.atan(0.4 / (turning_radius - 0.15)) == approx(0.5, abs=1e-4)


@pytest.mark.parametrize(
    'keys', ['rear_wheels_names front_wheels_names', 'traction_joints_names steering_joints_names']
)
def test_a_steering_controller_is_read_under_its_old_and_new_names(keys):
    rear, front = keys.split()
    values = f'{{wheelbase: 0.42, {rear}: [bl_j, br_j], {front}: [fl_up_j, fr_up_j]}}'
    config, _ = imported(robot(CAR), f'/**/car:\n  ros__parameters: {values}')
    assert (config.vehicle.wheelbase, config.topic('cmd_vel')) == (0.42, 'car/reference')


def test_casters_and_arms_are_no_drive_and_an_arm_is_no_outline():
    casters = [swiveled_wheel(n, x, 0, 'continuous', 0.02) for n, x in (('a', 0.15), ('b', -0.2))]
    arm = link('arm', '<box size="3 0.1 0.1"/>')
    arm += joint('arm', '0 0 2', kind='continuous', more='<axis xyz="0 1 0"/>')
    config, report = imported(robot(axle(more='<limit velocity="10"/>'), *casters, arm))
    assert (config.model, config.drive.max_wheel_speed) == ('differential_drive', approx(0.5))
    assert extent_of(config) == approx([-0.27, -0.16, 0.2, 0.16], abs=0.006)
    assert 'the motion of arm_j' in report


@pytest.mark.parametrize('rpy', ['0 0 1.2', f'{math.pi} 0 1.2', f'0 {math.pi} -0.4'])
@pytest.mark.parametrize('generation', ['classic', 'new'])
def test_each_scan_lies_on_the_wall_through_the_urdfs_own_frames(rpy, generation):
    parts = [axle(x=0.1), frame('mast', '0.1 0 0.2', '0 0 0.3')]
    for name, xyz in (('front', '0.1 0.05 0'), ('back', '-0.2 0 0.1')):
        parts.append(frame(name, xyz, rpy, parent='mast'))
        new = sensor(name, 'gpu_lidar', {'topic': f'/{name}/scan', 'lidar': beams()})
        parts.append(classic_lidar(name, f'{name}/scan') if generation == 'classic' else new)
    config, _ = imported(robot(*parts))
    walls = {'left': {'y': 2.5, 'length': 40, 'width': 1}, 'right': {'y': -2.5}}
    walls['right'] = walls['left'] | walls['right']
    world = World(load_config(config, {'world.obstacles': walls}))
    for _ in range(30):
        world.advance()
    urdf = read_urdf(Path(config.vehicle.urdf))
    assert sorted(map(config.topic, config.all_lidars)) == ['back/scan', 'front/scan']
    for name, lidar in config.all_lidars.items():
        ranges, angles = (
            world.agents[0].sensors.scans[name].ranges,
            np.linspace(-1.5, 1.5, 91),
        )
        hits = np.isfinite(ranges)
        in_frame = ranges[hits] * np.array([np.cos(angles), np.sin(angles)])[:, hits]
        pose = urdf.pose(lidar.frame, 'base_link')
        assert hits.sum() > 60 and np.abs(pose[1, :2] @ in_frame + pose[1, 3]) == approx(
            2, abs=1e-4
        )


def test_a_lidar_is_cast_from_the_frame_that_its_scans_name():
    frames = frame('housing', '0.1 0 0.2') + frame('optics', '0 0 0', '0 0 1', parent='housing')
    config, report = imported(robot(axle(), frames, classic_lidar('housing', 'scan', 'optics')))
    assert (config.lidar.frame, config.lidar.yaw) == ('optics', approx(1))
    assert 'otherwise than its frame optics' in report


def test_what_is_not_simulated_is_named():
    sonar = plugin('libgazebo_ros_ray_sensor.so', {'output_type': 'sensor_msgs/Range'})
    parts = [frame(name, '0.2 0 0.1') for name in ('eye', 'dome', 'sonar', 'gyro', 'antenna')]
    parts += [
        frame('cliff', '0.2 0 0', '0 0.5 0') + classic_lidar('cliff', 'floor'),
        sensor('eye', 'camera', {}),
        sensor('dome', 'gpu_lidar', {'lidar': beams(vertical={'samples': 16})}),
        sensor('sonar', 'ray', {'ray': beams()}, sonar),
        sensor('gyro', 'imu', {'update_rate': 50, 'topic': 'imu'}),
        sensor('antenna', 'navsat', {'update_rate': 5}),
    ]
    config, report = imported(robot(axle(), *parts))
    assert not config.all_lidars and (config.gnss.rate, config.gnss.x) == (5, 0.2)
    assert (config.imu.frame, config.imu.x, config.topic('imu/data')) == ('gyro', 0.2, 'imu')
    left_out = report.partition('Left out')[2]
    assert all(each in left_out for each in ('tilted', 'camera', 'point cloud', 'one range'))


def test_a_link_that_is_named_like_a_lidar_is_taken_for_one_unless_there_are_several():
    mounted = frame('lidar_base', '0.1 0 0.1') + frame('laser', '0 0 0', '0 0 2', 'lidar_base')
    config, report = imported(robot(axle(), mounted))
    assert (config.lidar.frame, config.lidar.x, config.lidar.yaw) == ('laser', 0.1, approx(2))
    assert 'lidar.frame is laser, since' in report and config.all_lidars
    two = robot(axle(), mounted, frame('rear_scanner', '-0.2 0 0'))
    with pytest.raises(UserError, match=r'--set lidar\.frame=LINK'):
        imported(two)
    assert imported(two, lidar__frame='rear_scanner')[0].lidar.x == -0.2
    assert not imported(two, lidar__rate=0)[0].all_lidars


def test_heights_count_from_base_link_above_base_footprint():
    lifted = link('base_footprint') + joint('base_link', '0 0 0.05', parent='base_footprint')
    config, _ = imported(robot(axle(), lifted, frame('laser', '0 0 0.2')))
    assert config.frames.base == 'base_footprint'
    assert (config.frames.base_height, config.lidar.z) == approx((0.05, 0.2))


def test_a_body_is_round_only_about_its_base_frame():
    drum = '<cylinder radius="0.2" length="0.1"/>'
    assert imported(robot(axle(), body=drum))[0].vehicle.radius == approx(0.2)
    shifted, _ = imported(robot(axle(), body=drum, xyz='-0.1 0 0'))
    assert extent_of(shifted) == approx([-0.3, -0.2, 0.1, 0.2], abs=0.005)


@pytest.mark.parametrize('seed', range(6))
def test_the_outline_holds_every_shape_and_little_more(seed):
    random, parts, reaches = np.random.default_rng(seed), [axle()], []
    directions = np.exp(1j * np.linspace(0, math.tau, 200))
    for number in range(2 + 3 * seed):
        x, y, radius = random.uniform([-0.6, -0.4, 0.3], [0.6, 0.4, 0.5])
        parts += [link(f'b{number}', f'<sphere radius="{radius}"/>')]
        parts += [joint(f'b{number}', f'{x} {y} 1', '1 2 3')]
        reaches.append((complex(x, y) / directions).real + radius)
    config, _ = imported(robot(*parts, link('c', '<sphere radius="0.3"/>'), joint('c', '0 0 1')))
    corners = corners_of(config) @ [1, 1j]
    excess = (corners[:, None] / directions).real.max(axis=0) - np.max(reaches, axis=0).clip(0.3)
    assert len(corners) <= 16 and -0.001 < excess.min() <= excess.max() < 0.025


@pytest.mark.parametrize(
    ('name', 'content', 'scale'), [('a.STL', TRIANGLE, 0.001), ('a.dae', COLLADA, 1)], ids='ab'
)
def test_a_mesh_gives_the_outline_in_meters(name, content, scale):
    save(f'meshes/{name}', content)
    mesh = f'<mesh filename="meshes/{name}" scale="{scale} {scale} {scale}"/>'
    config, _ = imported(robot(axle(), body=mesh, rpy=f'0 0 {math.pi}'))
    assert extent_of(config) == approx([-0.5, -0.3, 0.2, 0.3], abs=0.008)


@pytest.mark.parametrize(
    ('setting', 'gap'),
    [
        ('robot_radius: 0.2', '0.024'),
        ('footprint: "[[0.2, 0.1], [-0.2, 0.1], [-0.2, -0.1], [0.2, -0.1]]"', '0.060'),
        ('footprint: "[[0.2, 0.16], [-0.2, 0.16], [-0.2, -0.16], [0.2, -0.16]]"', None),
        ('robot_radius: 0.22', None),
    ],
)
def test_a_footprint_of_nav2s_that_is_too_small_is_a_fault(setting, gap):
    config, report = imported(robot(axle()), COSTMAP.format(setting))
    assert extent_of(config) == approx([-0.2, -0.16, 0.2, 0.16], abs=0.005)
    assert f'sticks out by {gap} m' in report if gap else 'Faults' not in report


def test_a_body_with_no_collision_shape_has_named_fallbacks():
    config, report = imported(robot(axle(), role='visual'))
    assert extent_of(config)[0] == approx(-0.2) and 'visual shapes' in report
    config, report = imported(robot(axle(), body=''), COSTMAP.format('robot_radius: 0.3'))
    assert config.vehicle.radius == 0.3 and "the outline is Nav2's footprint" in report
    assert imported(robot(axle(), body=''), vehicle__radius=0.4)[0].vehicle.radius == 0.4


def test_the_outline_that_the_error_asks_for_can_be_given(capsys):
    save('bot.urdf', robot(axle(), body=''))
    assert main(['import', 'bot.urdf']) == 1
    (setting,) = re.findall(r'--set "(.*)"', capsys.readouterr().err)
    setting = setting.replace('[X, Y], ...', '[0.3, 0], [-0.2, 0.2], [-0.2, -0.2]')
    assert main(['import', 'bot.urdf', '--set', setting, '--out', 'out.yaml']) == 0
    assert extent_of(load_config('out.yaml')) == [-0.2, -0.2, 0.3, 0.2]


def test_a_xacro_finds_packages_files_and_arguments_without_ros(capsys):
    package('src/description', 'my_description')
    package('src/renamed_folder', 'my_control')
    package('elsewhere/src/vendor/parts', 'parts')
    save('src/renamed_folder/base.yaml', CONTROLLER)
    save('elsewhere/src/vendor/parts/a.stl', TRIANGLE)
    control = {'parameters': '$(find my_control)/base.yaml'}
    control['ros'] = {'remapping': '/base/cmd_vel_unstamped:=/cmd_vel'}
    text = robot(
        '<xacro:arg name="reach" default="0.1"/>',
        axle(),
        frame('laser', '${2 * $(arg reach)} 0 0'),
        drive('libgazebo_ros2_control.so', control),
        body='<mesh filename="package://parts/a.stl" scale="0.001 0.001 0.001"/>',
    )
    save('src/description/urdf/bot.urdf.xacro', text)
    Path('out').mkdir()
    line = (
        'src/description/urdf/bot.urdf.xacro reach:=0.15 --packages elsewhere --out out/bot.yaml'
    )
    assert main(['import', *line.split(), '--plot', 'bot.png']) == 0
    assert 'Assumed' in capsys.readouterr().out and Path('bot.png').stat().st_size > 10_000
    config = load_config(Path('out').rename('moved') / 'bot.yaml')
    assert (config.lidar.x, config.vehicle.track_width) == (0.3, 0.32)
    assert config.topic('cmd_vel') == 'cmd_vel'
    urdf = read_urdf(Path(config.vehicle.urdf))
    assert urdf.find_file(urdf.xml.find('.//mesh').get('filename')).name == 'a.stl'


def test_the_docs_example_runs_and_its_robot_can_be_fitted(capsys):
    page = Path(__file__).parents[2] / 'docs' / 'importing.md'
    (example,) = re.findall('```python\n(.*?)```', page.read_text(encoding='utf-8'), re.DOTALL)
    lidars = ''.join(frame(n, '0.1 0 0') + classic_lidar(n, n) for n in ('a', 'b'))
    save(
        'my_robot.urdf.xacro',
        robot(axle(x=0.1), f'<xacro:if value="$(arg lidar)">{lidars}</xacro:if>'),
    )
    save('controllers.yaml', CONTROLLER)
    names = {'vehicle_sim': vehicle_sim}
    exec(example, names)
    assert 'lidar on b' in capsys.readouterr().out and names['run'].vx[-1] == approx(0.3)

    names['robot'].write('my_robot.yaml')
    time = np.arange(1000) / 100
    commands = {'speed': 0.2 + 0.1 * (time // 0.9 % 3), 'yaw_rate': 0.3 * (time // 0.7 % 3 - 1)}
    run = simulate(load_config('my_robot.yaml', {'drive.delay': 0.1}), {'time': time, **commands})
    log = {'time': time, 'vx': run.vx, 'yaw_rate': run.yaw_rate}
    log |= {f'{name}_command': values for name, values in commands.items()}
    vehicle_sim.fit(log, 'my_robot.yaml').write('fitted.yaml')
    fitted = load_config('fitted.yaml')
    assert fitted.drive.delay == approx(0.1, abs=0.01) and len(fitted.all_lidars) == 2


def test_a_sourced_package_keeps_its_address(monkeypatch):
    save('install/share/ament_index/resource_index/packages/parts', '')
    save('install/share/parts/a.stl', TRIANGLE)
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(Path('install').absolute()))
    mesh = '<mesh filename="package://parts/a.stl" scale="0.001 0.001 0.001"/>'
    config, _ = imported(robot(axle(), body=mesh))
    assert extent_of(config)[2] == approx(0.5, abs=0.008)
    assert 'package://parts/a.stl' in Path(config.vehicle.urdf).read_text()


def test_the_urdf_command_prints_an_imported_robots_own(capsys):
    imported(robot(axle()))
    assert main(['urdf', 'out.yaml']) == 0
    assert read_urdf(Path(save('printed.urdf', capsys.readouterr().out))).links[1:] == ('l', 'r')


def test_names_from_the_files_stay_text():
    odd = robot(axle(), frame('007', '0 0 0'), classic_lidar('007', 'scan'))
    config, _ = imported(odd.replace('007_sensor', 'a&#10;    rate: 5'), color='#102030')
    assert (config.lidar.frame, config.rate, config.color) == ('007', 100, '#102030')


ALL_STEERED = [swiveled_wheel(f'w{x}{y}', x, y) for x in (0, 1) for y in (-1, 1)]
BAD_INPUTS = {
    'source its workspace, or': (robot('<xacro:include filename="$(find gone)/a"/>'), ''),
    'build and source it': (robot('<xacro:include filename="gone.xacro"/>'), ''),
    'add size:=VALUE': (robot(axle(), body='<sphere radius="$(arg size)"/>'), ''),
    'did you mean size?': (robot('<xacro:arg name="size" default="1"/>', axle()), 'siez:=2'),
    'division by zero': (robot(axle(), body='<sphere radius="${1 / 0}"/>'), ''),
    '--packages DIR': (robot(axle(), body='<mesh filename="package://gone/a.stl"/>'), ''),
    'a.stl does not exist; or give': (robot(axle(), body='<mesh filename="a.stl"/>'), ''),
    'is damaged': (robot(axle(), body='<mesh filename="bot.urdf"/>'), ''),
    '--set vehicle.radius=': (robot(axle(), body=''), ''),
    '--set model=differential_drive': (robot(), ''),
    '--set vehicle.track_width=': (robot(), '--set model=differential_drive'),
    'the joint l_j, which bot.urdf': (robot(FOUR_WHEELS), 'control.yaml'),
    'steers its rear wheels': (robot(axle('f', 1), swiveled_wheel('b', 0, 0)), ''),
    'the limit is 2,000': (robot(*(frame(f'k{k}', '0 0 0') for k in range(2000))), ''),
    'swerve': (robot(*ALL_STEERED), ''),
    '--set frames.base=': (robot(wheel('l', 0, 0.3), wheel('r', 0, -0.1)), ''),
    'must be a number': (robot(axle(), drive('diff_drive', {'wheel_radius': '5 cm'})), ''),
    'mismatched tag': (robot(axle(), body=BOX.replace('/', '')), ''),
    'is no parameter file': (robot(axle()), 'bot.urdf'),
    'is not a folder': (robot(axle()), '--packages gone'),
    'already an input': (robot(axle()), 'control.yaml --out control.yaml'),
}


@pytest.mark.parametrize('said', BAD_INPUTS)
def test_what_cannot_be_told_gets_one_line_with_the_cure_and_writes_nothing(capsys, said):
    text, options = BAD_INPUTS[said]
    for name, content in (('bot.urdf', text), ('control.yaml', CONTROLLER), ('out.yaml', 'old')):
        save(name, content)
    more = [] if '--out' in options else ['--out', 'out.yaml']
    assert main(['import', 'bot.urdf', *options.split(), *more]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert Path('out.yaml').read_text() == 'old' and len(list(Path().iterdir())) == 3
