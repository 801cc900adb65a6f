"""Looking for trouble in the ROS graph, so that the log can name it."""
