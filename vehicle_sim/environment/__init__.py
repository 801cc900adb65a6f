"""What vehicles drive in: the map, obstacles and friction zones, with rays and contact."""
