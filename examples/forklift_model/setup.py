from setuptools import setup

setup(
    name='forklift_model',
    version='0.1.0',
    description='An example of a vehicle_sim model in a package of its own',
    license='Apache-2.0',
    packages=['forklift_model'],
    data_files=[
        ('share/ament_index/resource_index/packages', ['resource/forklift_model']),
        ('share/forklift_model', ['package.xml', 'forklift.yaml']),
    ],
    entry_points={'vehicle_sim.models': ['forklift = forklift_model:Forklift']},
)
