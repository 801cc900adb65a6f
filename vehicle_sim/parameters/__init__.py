"""How parameters are declared, checked and read from ROS parameter files."""
