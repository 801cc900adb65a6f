from glob import glob

from setuptools import find_packages, setup

SHARE = 'share/vehicle_sim'

setup(
    name='vehicle_sim',
    version='0.3.1',
    description='A light simulator of cars and wheeled robots, for ROS 2 and plain Python',
    license='Apache-2.0',
    python_requires='>=3.10',
    packages=find_packages(include=['vehicle_sim', 'vehicle_sim.*']),
    package_data={
        'vehicle_sim': [
            'py.typed',
            'ros/rig/*.xml',
            'ros/rig/stepping/*.c',
            'evaluation/report/*.*',
        ]
    },
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/vehicle_sim']),
        (SHARE, ['package.xml']),
        (f'{SHARE}/config', glob('config/*.yaml')),
        (f'{SHARE}/launch', glob('launch/*.launch.py')),
        (f'{SHARE}/maps', glob('maps/*')),
        (f'{SHARE}/rviz', glob('rviz/*.rviz')),
    ],
    install_requires=[
        'Jinja2>=3.0.3',
        'matplotlib>=3.5.1',
        'numpy>=1.21.5',
        'Pillow>=9.0.1',
        'pycollada>=0.7.2',
        'PyYAML>=5.4.1',
        'scipy>=1.8.0',
        'tqdm>=4.57',
        'transforms3d>=0.3.1',
        'trimesh>=4.1.0',
        'xacro>=2.0.8',
    ],
    extras_require={
        'bags': ['rosbags>=0.11'],
        'test': ['distributed', 'gymnasium', 'hypothesis', 'pytest'],
    },
    entry_points={
        'console_scripts': [
            'follow_the_gap = vehicle_sim.ros.examples.follow_the_gap:main',
            'pure_pursuit = vehicle_sim.ros.pure_pursuit:main',
            'vehicle-sim = vehicle_sim.cli.main:main',
            'vehicle_sim_node = vehicle_sim.ros.main:main',
        ],
    },
)
