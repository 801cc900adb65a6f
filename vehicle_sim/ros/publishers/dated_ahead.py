"""Copies of map -> odom that are dated ahead, as AMCL's are.

With them, a stack that asks for that transform at its own present outlasts a hiccup of ours.
"""

from collections import deque

from builtin_interfaces.msg import Time
from geometry_msgs.msg import TransformStamped
from std_msgs.msg import Header

from vehicle_sim.ros.publishers.output import set_stamp

_EVERY_NS = 250_000_000
_AHEAD_NS = 1_250_000_000
# As long as a TF listener keeps them.
_KEPT_NS = 10_000_000_000


class DatedAhead:
    def __init__(self, transform: TransformStamped, period_ns: int) -> None:
        """`transform` is the message that is kept up to date with the odometry."""
        self._transform = transform
        # Whole steps and a half: no odometry has such a stamp, so at each the pose stays exact.
        self._lead_ns = _AHEAD_NS // period_ns * period_ns + period_ns // 2
        self._sent_in: int | None = None
        # The stamps of the copies that the odometry has not yet passed.
        self._guesses: deque[int] = deque()
        self._had_drift = False

    def due(self, time_ns: int, has_drift: bool) -> list[TransformStamped]:
        """The copies to send with the transform's present value."""
        stamp, copies = self._transform.header.stamp, []
        self._had_drift |= has_drift
        if self._had_drift:
            # A copy cannot be taken back. Present values on both sides keep it out of any lookup.
            while self._guesses and self._guesses[0] < stamp.sec * 10**9 + stamp.nanosec:
                stale = self._guesses.popleft()
                copies += [self._copy(stale - 1), self._copy(stale + 1)]
        # TF reads a stamp of zero as none, and would look for the vehicle at the later one.
        if time_ns // _EVERY_NS != self._sent_in and (stamp.sec or stamp.nanosec):
            self._sent_in, ahead = time_ns // _EVERY_NS, time_ns + self._lead_ns
            self._guesses = deque(
                each for each in self._guesses if time_ns - _KEPT_NS < each < ahead
            )
            self._guesses.append(ahead)
            copies.append(self._copy(ahead))
        return copies

    def _copy(self, time_ns: int) -> TransformStamped:
        header = Header(stamp=Time(), frame_id=self._transform.header.frame_id)
        set_stamp(header.stamp, time_ns)
        child, transform = self._transform.child_frame_id, self._transform.transform
        return TransformStamped(header=header, child_frame_id=child, transform=transform)
