"""Example controllers."""
