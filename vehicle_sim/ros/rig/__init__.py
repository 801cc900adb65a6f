"""The parts of `testing.Rig`."""
