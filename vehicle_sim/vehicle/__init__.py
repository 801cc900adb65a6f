"""One vehicle or a batch: its commands, actuators and step."""
