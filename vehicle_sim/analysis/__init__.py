"""Handling, linear models, tracking a path, counting laps, clearance, and checking a model."""
