"""The topic gnss/fix."""

from sensor_msgs.msg import NavSatFix, NavSatStatus

from vehicle_sim.ros.publishers.output import VARIANCE_FLOOR, Output
from vehicle_sim.sensors.gnss import GnssReading


class GnssOutput(Output):
    """The satellite receiver's fixes."""

    topic = 'gnss/fix'
    reading = 'gnss'

    def make_message(self) -> tuple[NavSatFix, str]:
        """Return a message with the status of a GPS fix, in the antenna's frame."""
        message = NavSatFix(
            status=NavSatStatus(status=NavSatStatus.STATUS_FIX, service=NavSatStatus.SERVICE_GPS),
            position_covariance_type=NavSatFix.COVARIANCE_TYPE_DIAGONAL_KNOWN,
        )
        return message, self.frames.of('gnss_link')

    def fill(self, message: NavSatFix, fix: GnssReading) -> None:
        """Put in the position and its variance."""
        message.latitude, message.longitude = fix.latitude, fix.longitude
        message.altitude = fix.altitude
        message.position_covariance[::4] = fix.variance + VARIANCE_FLOOR
