# A GitHub workflow that fails if Nav2 no longer brings your robot to its goal.
name: Navigation check
on: [push, pull_request]

jobs:
  navigate:
    runs-on: ubuntu-latest
    container: ros:jazzy
    env:
      VEHICLE_SIM_URL: PUT_THE_GIT_URL_HERE
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - name: Install Nav2 and the simulator
        run: |
          git clone --depth 1 "$VEHICLE_SIM_URL" /tmp/workspace/src/vehicle_sim
          apt-get update
          apt-get install -y ros-jazzy-nav2-bringup
          rosdep update
          rosdep install --from-paths /tmp/workspace/src --ignore-src -y
          source /opt/ros/jazzy/setup.bash
          cd /tmp/workspace && colcon build
      - name: Drive
        run: |
          source /tmp/workspace/install/setup.bash
          ros2 run vehicle_sim vehicle-sim evaluate robot.yaml --nav2 --goal 4,0.5 \
            --vary world.obstacles.walker.start_time=0..8 --samples 4 \
            --require 'min_moving_clearance>0.1' --report report.html --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: navigation-report
          path: |
            report.html
            junit.xml
