# The F1TENTH 1:10 race car. Source: f1tenth_gym, with stiffness per axle at static load.
# "Estimate" marks our own values.
/**:
  ros__parameters:
    model: kinematic_bicycle
    color: red
    vehicle:
      wheelbase: 0.3302
      track_width: 0.26  # estimate
      wheel_radius: 0.05  # estimate
      length: 0.58
      width: 0.31
      cg_to_rear_axle: 0.17145
      mass: 3.74
      yaw_inertia: 0.04712
      cg_height: 0.074
    tires:
      front: {stiffness: 94.27, friction: 1.0489}
      rear: {stiffness: 100.95, friction: 1.0489}
    lidar:  # a Hokuyo UST-10LX, mounted as in f1tenth_gym_ros
      default_rate: 40.0
      beams: 1081
      angle_min: -2.35619449
      angle_max: 2.35619449
      range_min: 0.02  # estimate
      range_max: 10.0
      x: 0.275
      z: 0.17  # estimate
    steering:
      max_angle: 0.4189
      max_rate: 3.2
      delay: 0.02  # estimate
      time_constant: 0.03  # estimate
    drive:
      max_speed: 20.0
      max_reverse_speed: 5.0
      max_acceleration: 9.51
      max_deceleration: 9.51
      delay: 0.02  # estimate
      time_constant: 0.2  # estimate
      front_share: 0.5  # estimate
      traction_control: false
