# A mid-size passenger car that understeers. Mass, geometry and stiffness are the defaults.
# Actuator delays and lags: the defaults of Autoware's simple_planning_simulator.
# "Estimate" marks our own values.
/**:
  ros__parameters:
    model: kinematic_bicycle
    vehicle:
      wheelbase: 2.68
      track_width: 1.55  # estimate
      wheel_radius: 0.26
      cg_to_rear_axle: 1.5812
      mass: 1500.0
      yaw_inertia: 2873.0
      cg_height: 0.5  # estimate
      drag_area: 0.7  # estimate
      rolling_resistance: 0.012  # estimate
    tires:
      front: {stiffness: 80000.0, friction: 1.0}  # friction: estimate
      rear: {stiffness: 80000.0, friction: 1.1}  # more at the rear, so the front lets go first
    steering:
      max_angle: 0.6  # estimate
      max_rate: 0.8  # estimate
      delay: 0.24
      time_constant: 0.27
    drive:
      delay: 0.25
      time_constant: 0.5
      max_speed: 50.0  # estimate, as are all below
      max_reverse_speed: 8.0
      max_acceleration: 3.5
      max_deceleration: 8.0
      max_force: 7500.0
      front_share: 0.0
