"""When the world steps: on the wall clock, an outside /clock, its own, or in lockstep."""
