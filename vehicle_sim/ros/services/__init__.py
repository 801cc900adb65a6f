"""What other nodes can ask of the simulator: simulation_interfaces, and its parameters."""
