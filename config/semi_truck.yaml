# A tractor with a semi-trailer, 16.5 m long. Source: CommonRoad vehicle models, vehicle 4.
# "Estimate" marks our own values.
/**:
  ros__parameters:
    model: tractor_trailer
    color: green
    vehicle:
      wheelbase: 3.6
      cg_to_rear_axle: 1.8
      length: 5.1
      width: 2.55
      track_width: 2.1  # estimate
      wheel_radius: 0.5  # estimate
    trailer:
      hitch_offset: 0.0
      wheelbase: 8.1
      drawbar: -1.6
      overhang: 3.9
      width: 2.55
      max_angle: 1.5707963
    steering:
      max_angle: 0.55
      max_rate: 0.7103
      delay: 0.1  # estimate
      time_constant: 0.2  # estimate
    drive:
      max_speed: 22.22
      max_reverse_speed: 2.78
      max_acceleration: 1.5  # estimate, as are all below
      max_deceleration: 5.0
      delay: 0.2
      time_constant: 0.5
