# An example with drifting odometry and a noisy IMU. The noise levels are our own estimates.
/**:
  ros__parameters:
    preset: f1tenth
    model: pacejka_bicycle
    seed: 1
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
