"""Driving logs: bags, tables and arrays, read into channels in SI units."""

from vehicle_sim.formats.logs.reader import read_motion

__all__ = ['read_motion']
