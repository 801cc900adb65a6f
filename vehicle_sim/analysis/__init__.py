"""Handling analysis, fitting and plots."""
