"""The clocks that step the world without waiting: the wall clock, our own /clock, or another's."""
