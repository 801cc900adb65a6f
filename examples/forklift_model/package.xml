<?xml version="1.0"?>
<package format="3">
  <name>forklift_model</name>
  <version>0.1.0</version>
  <description>An example of a vehicle_sim model in a package of its own</description>
  <maintainer email="maintainers@vehicle-sim.example">vehicle_sim maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>vehicle_sim</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
