# The Clearpath Jackal, which skid-steers. Source: Clearpath's drive controller settings.
# "Estimate" marks our own values.
/**:
  ros__parameters:
    model: differential_drive
    color: yellow
    vehicle:
      track_width: 0.37559
      skid_factor: 1.5
      wheel_radius: 0.098
      four_wheels: true
      wheelbase: 0.26  # estimate
      length: 0.5  # estimate
    lidar:  # a SICK LMS1xx
      default_rate: 50.0
      beams: 541
      angle_min: -2.35619449
      angle_max: 2.35619449
      range_min: 0.1  # estimate
      range_max: 20.0
      x: 0.12  # estimate
      z: 0.33  # estimate
    drive:
      max_speed: 2.0
      max_yaw_rate: 4.0
      max_wheel_speed: 2.0  # estimate, as are all below
      max_acceleration: 4.0
      max_deceleration: 4.0
      delay: 0.03
      time_constant: 0.08
