# A small counterbalanced forklift. All values are our own estimates.
/**:
  ros__parameters:
    model: forklift
    color: orange
    reference_point: front_axle
    vehicle: {wheelbase: 1.6, track_width: 1.0, wheel_radius: 0.28, length: 2.4, width: 1.15}
    steering: {max_angle: 1.2, max_rate: 1.5}
    drive: {max_speed: 4.0, max_acceleration: 1.0, max_deceleration: 2.5}
    forklift.range: 15000.0
