"""The vehicle-sim command."""
