<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS often misses a new process until its next announcement, by default 3 s later. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="tests" is_default_profile="true">
    <rtps>
      <builtin>
        <discovery_config>
          <leaseAnnouncement>
            <sec>0</sec>
            <nanosec>250000000</nanosec>
          </leaseAnnouncement>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
  <!-- A response to a client that is not quite discovered is dropped, by default after 0.1 s. -->
  <data_writer profile_name="service">
    <qos>
      <reliability>
        <max_blocking_time>
          <sec>10</sec>
        </max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
