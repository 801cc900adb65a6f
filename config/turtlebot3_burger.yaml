# The TurtleBot3 Burger. Source: ROBOTIS' specifications. "Estimate" marks our own values.
/**:
  ros__parameters:
    model: differential_drive
    color: gray
    vehicle:
      track_width: 0.160
      wheel_radius: 0.033
    drive:
      max_speed: 0.22
      max_yaw_rate: 2.84
      max_wheel_speed: 0.2272  # what that yaw rate takes on the spot
      max_acceleration: 1.0  # estimate, as are all below
      max_deceleration: 1.0
      delay: 0.02
      time_constant: 0.05
