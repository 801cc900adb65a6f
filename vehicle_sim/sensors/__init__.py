"""What a vehicle measures. Sensors only observe: noise never moves the vehicle."""
