"""The parts from which tests put small robots together, as URDF text."""

import math

BOX = '<box size="0.4 0.2 0.1"/>'


def link(name, shape='', xyz='0 0 0', rpy='0 0 0', role='collision'):
    placed = f'<origin xyz="{xyz}" rpy="{rpy}"/><geometry>{shape}</geometry>'
    return f'<link name="{name}">{f"<{role}>{placed}</{role}>" if shape else ""}</link>'


def joint(child, xyz, rpy='0 0 0', kind='fixed', parent='base_link', more=''):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/>'
    return f'<joint name="{child}_j" type="{kind}">{ends}{more}</joint>'


def frame(name, xyz, rpy='0 0 0', parent='base_link'):
    return link(name) + joint(name, xyz, rpy, parent=parent)


def wheel(name, x, y, z=0.0, radius=0.05, parent='base_link', more=''):
    """As exporters write one: its link is turned, so that it spins about its own z."""
    tire = link(name, f'<cylinder radius="{radius}" length="0.02"/>')
    turned, axis = f'{-math.pi / 2} 0 0', f'<axis xyz="0 0 1"/>{more}'
    return tire + joint(name, f'{x} {y} {z}', turned, 'continuous', parent, axis)


def axle(prefix='', x=0.0, **options):
    return wheel(f'{prefix}l', x, 0.15, **options) + wheel(f'{prefix}r', x, -0.15, **options)


def swiveled_wheel(name, x, y, kind='revolute', trail=0.0):
    limit = '<limit lower="-0.5" upper="0.5" velocity="2"/>' if kind == 'revolute' else ''
    swivel = joint(f'{name}_up', f'{x} {y} 0', kind=kind, more=f'<axis xyz="0 0 1"/>{limit}')
    return link(f'{name}_up') + swivel + wheel(name, -trail, 0, parent=f'{name}_up')


def tags(values):
    pairs = values.items() if isinstance(values, dict) else values
    return ''.join(
        f'<{tag}>{tags(value) if isinstance(value, dict | list) else value}</{tag}>'
        for tag, value in pairs
    )


def plugin(filename, values, name='drive'):
    return f'<plugin name="{name}" filename="{filename}">{tags(values)}</plugin>'


def drive(filename, values):
    return f'<gazebo>{plugin(filename, values)}</gazebo>'


def sensor(reference, kind, values, of_plugin=''):
    inside = f'<sensor name="{reference}_sensor" type="{kind}">{tags(values)}{of_plugin}</sensor>'
    return f'<gazebo reference="{reference}">{inside}</gazebo>'


def beams(**vertical):
    scan = {'horizontal': {'samples': 91, 'min_angle': -1.5, 'max_angle': 1.5}, **vertical}
    return {'scan': scan, 'range': {'min': 0.1, 'max': 8}, 'noise': {'stddev': 0}}


def classic_lidar(name, topic, frame_name=None, **values):
    ros = {'ros': {'remapping': f'~/out:={topic}'}, 'frame_name': frame_name or name}
    of_plugin = plugin('libgazebo_ros_ray_sensor.so', ros)
    return sensor(name, 'ray', {'update_rate': 20, 'ray': beams(), **values}, of_plugin)


def robot(*parts, body=BOX, **placement):
    namespace = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
    inside = link('base_link', body, **placement) + ''.join(parts)
    return f'<robot name="bot" {namespace}>{inside}</robot>'
