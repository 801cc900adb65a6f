# Builds and tests the package in the official ROS 2 images.
# Not yet run: it has only been checked with actionlint.
name: colcon

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, lyrical]
    container: ros:${{ matrix.distro }}
    defaults:
      run:
        shell: bash
    env:
      PIP_BREAK_SYSTEM_PACKAGES: '1'
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/vehicle_sim

      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y python3-pip "ros-$ROS_DISTRO-rmw-cyclonedds-cpp"
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src -y
          # These have no rosdep key. ROS's messages are built against the system's NumPy.
          numpy=$(python3 -c 'import numpy; print(numpy.__version__)')
          pip install commonroad-vehicle-models distributed pycollada pymap3d rosbags trimesh "numpy==$numpy"

      - name: Build
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build

      - name: Test
        run: |
          source install/setup.bash
          colcon test --event-handlers console_direct+ --pytest-args --no-skips
          colcon test-result --verbose
