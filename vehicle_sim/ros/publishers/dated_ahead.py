"""Copies of map -> odom that are dated ahead, as AMCL's are.

With them, a stack that asks for that transform at its own present outlasts a hiccup of ours.
"""

from collections import deque

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from vehicle_sim.ros.publishers.output import set_stamp

# How often a copy is sent, and how far ahead it is dated, in simulated time.
_EVERY_NS = 250_000_000
_AHEAD_NS = 1_250_000_000
# How long a TF listener keeps a transform.
_KEPT_NS = 10_000_000_000


class DatedAhead:
    """Makes those copies for one vehicle.

    Args:
        transform: The message for map -> odom, which is kept up to date with the odometry.
        period_ns: The length of a step.
    """

    def __init__(self, transform: TransformStamped, period_ns: int) -> None:
        self._transform = transform
        # A copy is dated between two steps, so that it never replaces the exact value at a step.
        self._lead_ns = _AHEAD_NS // period_ns * period_ns + period_ns // 2
        self._last_period: int | None = None
        # The stamps of the copies that the odometry has not yet passed.
        self._pending_ns: deque[int] = deque()
        self._had_drift = False

    def due(self, time_ns: int, has_drift: bool) -> list[TransformStamped]:
        """Return the copies to send along with the transform's present value.

        Args:
            time_ns: The present time.
            has_drift: Whether the odometry differs from the truth, so that the transform changes.
        """
        stamp, copies = self._transform.header.stamp, []
        self._had_drift |= has_drift
        if self._had_drift:
            # A copy is wrong by the drift since it was sent, and cannot be taken back. Right
            # values a nanosecond before and after it keep TF from interpolating with it.
            while self._pending_ns and self._pending_ns[0] < stamp.sec * 10**9 + stamp.nanosec:
                stale = self._pending_ns.popleft()
                copies += [self._copy(stale - 1), self._copy(stale + 1)]
        # TF takes a stamp of zero to mean the latest, which would then be the copy's.
        if time_ns // _EVERY_NS != self._last_period and (stamp.sec or stamp.nanosec):
            self._last_period, ahead = time_ns // _EVERY_NS, time_ns + self._lead_ns
            self._pending_ns = deque(
                each for each in self._pending_ns if time_ns - _KEPT_NS < each < ahead
            )
            self._pending_ns.append(ahead)
            copies.append(self._copy(ahead))
        return copies

    def _copy(self, time_ns: int) -> TransformStamped:
        header = Header(stamp=Time(), frame_id=self._transform.header.frame_id)
        set_stamp(header.stamp, time_ns)
        child, transform = self._transform.child_frame_id, self._transform.transform
        return TransformStamped(header=header, child_frame_id=child, transform=transform)
