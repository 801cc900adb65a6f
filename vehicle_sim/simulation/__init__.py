"""The world, and whole runs in it."""
