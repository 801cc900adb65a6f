# The Clearpath Ridgeback, on mecanum wheels. Source: Clearpath's ridgeback_description and its
# drive controller's settings. "Estimate" marks our own values.
/**:
  ros__parameters:
    model: omnidirectional
    color: yellow
    vehicle:
      wheelbase: 0.638
      track_width: 0.551
      wheel_radius: 0.0759
      length: 0.96
      width: 0.793
    drive:
      max_speed: 1.0
      max_yaw_rate: 4.0
      max_acceleration: 1.0
      max_deceleration: 1.0
      max_wheel_speed: 1.5  # estimate, as are all below
      delay: 0.03
      time_constant: 0.08
    lidar:  # a Hokuyo UST-10LX at the front
      default_rate: 40.0
      beams: 1081
      angle_min: -2.35619449
      angle_max: 2.35619449
      range_min: 0.06
      range_max: 10.0
      x: 0.39
      z: 0.2
