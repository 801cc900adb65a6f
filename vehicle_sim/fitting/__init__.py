"""Fitting a vehicle's parameters to its driving log. `procedure.py` takes the steps in order."""

from vehicle_sim.fitting.procedure import fit
from vehicle_sim.fitting.result import Estimate, Fit
from vehicle_sim.fitting.validation import Validation

__all__ = ['Estimate', 'Fit', 'Validation', 'fit']
