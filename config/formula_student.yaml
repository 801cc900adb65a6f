# AMZ's Formula Student car gotthard, without its downforce. Source: AMZ's fssim, with stiffness
# per axle at static load. "Estimate" marks our own values.
/**:
  ros__parameters:
    model: pacejka_bicycle
    color: orange
    vehicle:
      wheelbase: 1.53
      track_width: 1.2  # estimate
      wheel_radius: 0.23  # estimate
      length: 2.8  # estimate
      width: 0.7  # estimate
      cg_to_rear_axle: 0.765
      mass: 190.0
      yaw_inertia: 110.0
      cg_height: 0.262
      drag_area: 1.142857  # 0.7 v² N
      rolling_resistance: 0.096572  # 180 N
    tires:
      front: {stiffness: 25845.0, friction: 1.6, shape: 1.38, curvature: -0.58}
      rear: {stiffness: 25845.0, friction: 1.6, shape: 1.38, curvature: -0.58}
    steering:  # estimates
      max_angle: 0.45
      max_rate: 2.0
      delay: 0.03
      time_constant: 0.05
    drive:
      max_force: 5000.0
      max_speed: 33.0  # estimate, as are all below
      max_reverse_speed: 3.0
      max_acceleration: 15.7  # all that the tires give
      max_deceleration: 15.7
      delay: 0.02
      time_constant: 0.1
      front_share: 0.4
