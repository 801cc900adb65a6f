"""What the node subscribes to: each vehicle's commands, and its pose."""
