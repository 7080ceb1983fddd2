"""Bearings by name, or by their geometry. Makers differ by a per cent or so."""

import re
from collections.abc import Sequence

from rotorlab.dsp.bearings import BEARING_6203, BEARING_6205, BEARING_MFPT, Bearing
from rotorlab.errors import RotorlabError

BEARINGS = {
    "6203": BEARING_6203,
    "6204": Bearing(8, 7.94, 33.5),
    "6205": BEARING_6205,
    "6206": Bearing(9, 9.525, 46.0),
    "ER12K": Bearing(8, 7.94, 33.48),
    "ER16K": Bearing(9, 7.94, 38.52),
    "UER204": Bearing(8, 7.92, 34.55),
    "ZA2115": Bearing(16, 8.407, 71.5, 15.17),
    "MFPT": BEARING_MFPT,
}
GEOMETRY = "BALLS,BALL_MM,PITCH_MM[,ANGLE]"


def by_name(name: str | int) -> Bearing:
    """A maker's name before it, and a seal's code after it, are ignored."""
    words = re.findall(r"[A-Z]+|\d+", str(name).upper())
    spans = {"".join(words[a:b]) for b in range(len(words) + 1) for a in range(max(0, b - 3), b)}
    for known, bearing in BEARINGS.items():
        if known in spans:
            return bearing
    # No nearest name is offered, since a near name is another bearing.
    raise RotorlabError(
        f"unknown bearing '{name}'; the known ones are {', '.join(BEARINGS)}, and for any other "
        f"give its geometry as {GEOMETRY}"
    )


def by_geometry(geometry: str | Sequence[float]) -> Bearing:
    cells: Sequence = geometry.split(",") if isinstance(geometry, str) else geometry
    try:
        balls, ball_mm, pitch_mm, *angle = map(float, cells)
    except ValueError:
        balls, ball_mm, pitch_mm, angle = 0.0, 0, 0, []
    possible = balls.is_integer() and 3 <= balls <= 200 and 0 < 2 * ball_mm < pitch_mm < 1e5
    if not possible or len(angle) > 1 or not all(0 <= degrees <= 90 for degrees in angle):
        raise RotorlabError(f"the geometry '{geometry}' is no {GEOMETRY}, such as 9,7.94,39.04")
    if balls * ball_mm > 3.15 * pitch_mm:
        raise RotorlabError(f"the geometry '{geometry}' has more balls than fit on its circle")
    return Bearing(int(balls), ball_mm, pitch_mm, *angle)
