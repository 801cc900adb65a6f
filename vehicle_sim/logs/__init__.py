"""Driving logs: bags, tables and arrays, read into channels in SI units."""
