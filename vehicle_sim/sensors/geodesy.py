"""From the map, a plane that touches the Earth at its origin, to WGS 84 coordinates."""

import math

from vehicle_sim.equations import Value, atan2, cos, sin, sqrt

_EQUATORIAL_RADIUS = 6_378_137.0
_FLATTENING = 1 / 298.257223563
_POLAR_RADIUS = _EQUATORIAL_RADIUS * (1 - _FLATTENING)
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)
_DEGREE = math.pi / 180

Place = tuple[Value, Value, Value]


def geodetic(origin: Place, east: Value, north: Value, up: Value) -> Place:
    """Return latitude and longitude in degrees and the height in meters, as `origin` has them."""
    latitude, longitude, height = origin[0] * _DEGREE, origin[1] * _DEGREE, origin[2]
    normal = _EQUATORIAL_RADIUS / _shortening(latitude)
    # Earth-centered: out from the axis in the origin's meridian, and along the axis.
    outward = (normal + height + up) * cos(latitude) - north * sin(latitude)
    z = (normal * (1 - _ECCENTRICITY_SQUARED) + height + up) * sin(latitude) + north * cos(
        latitude
    )
    x = outward * cos(longitude) - east * sin(longitude)
    y = outward * sin(longitude) + east * cos(longitude)
    from_axis = sqrt(x * x + y * y)
    # Bowring's formula, which near the ground is good to well under a millimeter.
    reduced = atan2(z * _EQUATORIAL_RADIUS, from_axis * _POLAR_RADIUS)
    bulge = _ECCENTRICITY_SQUARED * _EQUATORIAL_RADIUS
    s, c = sin(reduced), cos(reduced)
    latitude = atan2(z + bulge / (1 - _FLATTENING) * s * s * s, from_axis - bulge * c * c * c)
    along_normal = from_axis * cos(latitude) + z * sin(latitude)
    height = along_normal - _EQUATORIAL_RADIUS * _shortening(latitude)
    return latitude / _DEGREE, atan2(y, x) / _DEGREE, height


def _shortening(latitude: Value) -> Value:
    return sqrt(1 - _ECCENTRICITY_SQUARED * sin(latitude) * sin(latitude))
