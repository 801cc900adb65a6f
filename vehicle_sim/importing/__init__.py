"""Describing a robot from its URDF. `procedure.py` takes the steps in order."""

from vehicle_sim.importing.procedure import import_robot
from vehicle_sim.importing.result import ImportedRobot

__all__ = ['ImportedRobot', 'import_robot']
