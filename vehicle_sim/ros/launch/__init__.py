"""What the shipped launch files are made of."""
