"""Lockstep: simulated time waits until the controllers have answered."""
