"""A controller for `vehicle-sim evaluate`: pure pursuit of a closed path, for a 1:10 car."""

import math

WHEELBASE = 0.33


class Pursuit:
    def __init__(self, path, speed=3.0, lookahead=1.0):
        self._points, self._speed, self._lookahead = path[:-1].tolist(), speed, lookahead
        self._target = 0

    def __call__(self, time, state):
        while math.dist(self._points[self._target], (state.x, state.y)) < self._lookahead:
            self._target = (self._target + 1) % len(self._points)
        x, y = self._points[self._target]
        bearing = math.atan2(y - state.y, x - state.x) - state.yaw
        curvature = 2 * math.sin(bearing) / self._lookahead
        # Pulling away gently keeps the tires gripping.
        speed = min(self._speed, state.vx + 1)
        return {'speed': speed, 'steering_angle': math.atan(WHEELBASE * curvature)}
