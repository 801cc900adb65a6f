"""Pictures and animations, which need no display."""
