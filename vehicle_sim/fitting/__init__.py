"""Fitting a vehicle's parameters to its driving log. `procedure.py` takes the steps in order."""
