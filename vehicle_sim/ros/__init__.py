"""The node and its helpers: the only part that imports ROS."""
