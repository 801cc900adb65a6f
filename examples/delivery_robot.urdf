<?xml version="1.0"?>
<!-- A small differential drive with a lidar, for the Nav2 tutorial. -->
<robot name="delivery_robot">
  <link name="base_link">
    <collision><origin xyz="-0.04 0 0.06"/><geometry><box size="0.32 0.24 0.16"/></geometry></collision>
    <visual><origin xyz="-0.04 0 0.06"/><geometry><box size="0.32 0.24 0.16"/></geometry></visual>
  </link>

  <link name="left_wheel">
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.05" length="0.03"/></geometry></collision>
    <visual><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.05" length="0.03"/></geometry></visual>
  </link>
  <joint name="left_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="left_wheel"/><origin xyz="0 0.14 0"/><axis xyz="0 1 0"/>
  </joint>

  <link name="right_wheel">
    <collision><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.05" length="0.03"/></geometry></collision>
    <visual><origin rpy="1.5708 0 0"/><geometry><cylinder radius="0.05" length="0.03"/></geometry></visual>
  </link>
  <joint name="right_wheel_joint" type="continuous">
    <parent link="base_link"/><child link="right_wheel"/><origin xyz="0 -0.14 0"/><axis xyz="0 1 0"/>
  </joint>

  <link name="laser"/>
  <joint name="laser_joint" type="fixed">
    <parent link="base_link"/><child link="laser"/><origin xyz="0.05 0 0.17"/>
  </joint>

  <gazebo reference="laser">
    <sensor name="lidar" type="gpu_lidar">
      <topic>scan</topic>
      <update_rate>10</update_rate>
      <lidar>
        <scan><horizontal><samples>360</samples><min_angle>-3.1416</min_angle><max_angle>3.1241</max_angle></horizontal></scan>
        <range><min>0.15</min><max>12</max></range>
        <noise><type>gaussian</type><stddev>0.01</stddev></noise>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo>
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_wheel_joint</left_joint>
      <right_joint>right_wheel_joint</right_joint>
      <wheel_separation>0.28</wheel_separation>
      <wheel_radius>0.05</wheel_radius>
      <max_linear_velocity>0.6</max_linear_velocity>
      <max_linear_acceleration>1.5</max_linear_acceleration>
      <topic>cmd_vel</topic>
      <odom_topic>odom</odom_topic>
      <child_frame_id>base_link</child_frame_id>
    </plugin>
  </gazebo>
</robot>
