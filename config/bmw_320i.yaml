# A BMW 320i, which steers neutrally. Source: CommonRoad vehicle models, vehicle 2, with stiffness
# per axle at static load. "Estimate" marks our own values.
/**:
  ros__parameters:
    model: pacejka_bicycle
    color: white
    vehicle:
      wheelbase: 2.578913
      track_width: 1.38684
      wheel_radius: 0.344
      length: 4.508
      width: 1.61
      cg_to_rear_axle: 1.422717
      mass: 1093.295
      yaw_inertia: 1791.6
      cg_height: 0.575
      drag_area: 0.7  # estimate
      rolling_resistance: 0.012  # estimate
    tires:
      front: {stiffness: 129697.0, friction: 1.0489, shape: 1.3507, curvature: -0.0075}
      rear: {stiffness: 105400.0, friction: 1.0489, shape: 1.3507, curvature: -0.0075}
    steering:
      max_angle: 1.066
      max_rate: 0.4
      delay: 0.05  # estimate
      time_constant: 0.1  # estimate
    drive:
      max_speed: 50.8
      max_reverse_speed: 13.9
      max_acceleration: 11.5
      max_deceleration: 11.5
      delay: 0.1  # estimate
      time_constant: 0.3  # estimate
      max_force: 6000.0  # estimate
      front_share: 0.0
