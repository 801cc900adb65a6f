# The car of f1tenth_gym, with base_link at the rear axle as in f1tenth_gym_ros. Source: that
# simulator's default parameters and its speed controller. Its tires never let go.
/**:
  ros__parameters:
    preset: f1tenth
    model: linear_bicycle
    tires.load_sensitive: true
    steering:
      delay: 0.02  # two of its steps
      time_constant: 0.0
    drive:
      delay: 0.0
      time_constant: 0.2103  # one over its controller's gain
      brake_time_constant: 0.0526
      power_limit_speed: 7.319
      holds_path_speed: true
    lidar:
      default_rate: 100.0
      beams: 1080
      angle_min: -2.35
      angle_max: 2.35
      range_min: 0.0
      range_max: 30.0
      miss: range_max
