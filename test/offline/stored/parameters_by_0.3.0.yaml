# Every parameter of release 0.3.0. Never edit this: users have files like it.
/**:
  ros__parameters:
    preset: f1tenth
    model: pacejka_bicycle
    rate: 10.0
    integrator: rk4
    reference_point: rear_axle
    command_timeout: 0.5
    road_friction: 1.0
    seed: 1
    color: red
    initial:
      x: 0.0
      "y": 0.0
      yaw: 0.0
      speed: 0.0
    vehicle:
      wheelbase: 0.3302
      track_width: 0.26
      wheel_radius: 0.05
      length: 0.58
      width: 0.31
      radius: 0.0
      footprint: ''
      axle_offset: 0.0
      cg_to_rear_axle: 0.17145
      mass: 3.74
      yaw_inertia: 0.04712
      cg_height: 0.074
      drag_area: 0.0
      rolling_resistance: 0.0
      skid_factor: 1.0
      four_wheels: false
      urdf: ''
    tires:
      front:
        stiffness: 94.27
        friction: 1.0489
        shape: 1.3
        curvature: 0.0
      rear:
        stiffness: 100.95
        friction: 1.0489
        shape: 1.3
        curvature: 0.0
      load_sensitive: false
    steering:
      max_angle: 0.4189
      max_rate: 3.2
      delay: 0.02
      time_constant: 0.03
      deadband: 0.0
      bias: 0.0
      gain: 1.0
    drive:
      max_speed: 20.0
      max_reverse_speed: 5.0
      max_acceleration: 9.51
      power_limit_speed: 0.0
      max_deceleration: 9.51
      max_wheel_speed: 0.0
      max_yaw_rate: 0.0
      max_yaw_acceleration: 0.0
      delay: 0.02
      time_constant: 0.2
      brake_time_constant: 0.2
      deadband: 0.0
      bias: 0.0
      gain: 1.0
      yaw_rate_gain: 1.0
      holds_path_speed: false
      traction_control: false
      max_force: 0.0
      max_brake_force: 0.0
      front_share: 0.5
    disturbance:
      force_x: 0.0
      force_y: 0.0
      yaw_moment: 0.0
    noise:
      wheel_speed: 0.02
      wheel_scale: 0.004
      steering: 0.005
      steering_scale: 0.004
      steering_bias: 0.001
      gyro: 0.003
      gyro_bias: 0.002
      accelerometer: 0.05
      accelerometer_bias: 0.03
      gnss: 0.0
      gnss_wander: 0.0
      lidar: 0.0
    odometry:
      rate: 0.0
      delay: 0.0
      dropout: 0.0
      source: wheels
    imu:
      rate: 0.0
      delay: 0.0
      dropout: 0.0
      x: 0.17145
      "y": 0.0
      z: 0.074
      frame: imu_link
    lidar:
      rate: 40.0
      delay: 0.0
      dropout: 0.0
      default_rate: 40.0
      beams: 1081
      angle_min: -2.35619449
      angle_max: 2.35619449
      range_min: 0.02
      range_max: 10.0
      miss: "inf"
      x: 0.275
      "y": 0.0
      z: 0.17
      yaw: 0.0
      upside_down: false
      frame: laser
    gnss:
      rate: 5.0
      delay: 0.0
      dropout: 0.0
      latitude: 0.0
      longitude: 0.0
      altitude: 0.0
      x: 0.0
      "y": 0.0
      z: 0.0
      wander_time: 60.0
    world:
      map: race_track
      collisions: stop
      obstacles:
        crate:
          x: 1.5
          length: 0.4
          width: 0.4
        walker:
          radius: 0.2
          route:
          - 6.0
          - 0.5
          - 6.0
          - -0.5
          speed: 0.5
      zones:
        puddle:
          x: 2.0
          radius: 0.8
          friction: 0.3
    frames:
      map: map
      odom: odom
      base: base_link
      base_height: 0.0
      left_wheel: left_wheel
      right_wheel: right_wheel
      prefix: ''
    publish:
      map_tf: true
      odom_tf: true
      wheel_tf: true
      body_tf: true
      imu_tf: true
      footprint_tf: true
      racing: false
      visual_rate: 25.0
    joints:
      front_left_steering: front_left_steering_joint
      front_right_steering: front_right_steering_joint
      front_left_wheel: front_left_wheel_joint
      front_right_wheel: front_right_wheel_joint
      rear_left_wheel: rear_left_wheel_joint
      rear_right_wheel: rear_right_wheel_joint
      left_wheel: left_wheel_joint
      right_wheel: right_wheel_joint
    clock:
      mode: follow
      speed: 1.0
      control_period: 0.1
      start_paused: false
    lidars:
      rear:
        x: -0.2
        yaw: 3.1416
        beams: 9
    topics:
      odom: wheel_odom
