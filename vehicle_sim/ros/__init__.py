"""The simulator as a ROS 2 node, its launch files and the test rig. Only this imports ROS."""
