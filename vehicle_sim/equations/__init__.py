"""The language that equations are written in, its compiler, and integrators."""
