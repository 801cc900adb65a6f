# The TurtleBot3 Burger. Source: ROBOTIS' specifications. "Estimate" marks our own values.
/**:
  ros__parameters:
    model: differential_drive
    color: gray
    vehicle:
      track_width: 0.160
      wheel_radius: 0.033
    frames:  # as in turtlebot3_description
      base: base_footprint
      base_height: 0.010
      left_wheel: wheel_left_link
      right_wheel: wheel_right_link
    joints: {left_wheel: wheel_left_joint, right_wheel: wheel_right_joint}
    imu: {x: -0.032, y: 0.0, z: 0.068}
    lidar:  # an LDS-01, whose first beam points straight ahead
      default_rate: 5.0
      beams: 360
      angle_min: 0.0
      range_min: 0.12
      range_max: 3.5
      x: -0.032
      z: 0.172
      frame: base_scan
    drive:
      max_speed: 0.22
      max_yaw_rate: 2.84
      max_wheel_speed: 0.2272  # what that yaw rate takes on the spot
      max_acceleration: 1.0  # estimate, as are all below
      max_deceleration: 1.0
      delay: 0.02
      time_constant: 0.05
