"""Fitting a vehicle's parameters to its driving log."""

from vehicle_sim.fitting.procedure import fit
from vehicle_sim.fitting.result import Estimate, Fit
from vehicle_sim.fitting.validation import Validation

__all__ = ['Estimate', 'Fit', 'Validation', 'fit']
