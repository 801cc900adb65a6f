"""The topic scan, and that of each further lidar."""

from array import array

import numpy as np
from sensor_msgs.msg import LaserScan

from vehicle_sim.ros.publishers.output import Output
from vehicle_sim.sensors.lidar import ScanReading
from vehicle_sim.simulation.agent import Agent


class ScanOutput(Output):
    """A lidar's scans."""

    topic = 'scan'

    @classmethod
    def topics_of(cls, agent: Agent) -> list[str]:
        """Return the name of each lidar, which is that of its topic and of its reading."""
        return list(agent.config.all_lidars)

    def make_message(self) -> tuple[LaserScan, str]:
        """Return a message with the lidar's angles and limits, in its frame."""
        config, self.reading = self.agent.config, self.topic
        lidar = config.all_lidars[self.topic]
        # All beams are cast at the stamp, so time_increment stays 0.
        message = LaserScan(
            angle_min=lidar.angle_min,
            angle_max=lidar.angle_max,
            angle_increment=lidar.angle_increment,
            scan_time=1 / min(lidar.rate, config.rate),
            range_min=lidar.range_min,
            range_max=lidar.range_max,
            ranges=array('f', bytes(4 * lidar.beams)),
        )
        # Filled in place, since assigning to the field would check every number in Python.
        self._ranges = np.frombuffer(message.ranges, np.float32)
        return message, self.frames.of(lidar.frame)

    def fill(self, message: LaserScan, scan: ScanReading) -> None:
        """Put in the ranges."""
        self._ranges[:] = scan.ranges
