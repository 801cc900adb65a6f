"""Stepping every clock of the launched processes: wall timers, sleeps and timed waits too."""
