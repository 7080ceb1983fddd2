"""Bearings by name, by their geometry, or by the fault orders in a maker's catalogue.

A name fixes only the outer sizes. Two makers' 6204 differ by 3.6% in the ball's order.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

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
ORDERS = "BPFI,BPFO,BSF[,FTF]"


@dataclass(frozen=True)
class Catalogued(Bearing):
    """A bearing whose orders are known, and whose sizes are not."""

    stated: tuple[float, ...] = ()

    @property
    def orders(self) -> dict[str, float]:
        return dict(zip(("inner", "outer", "ball", "cage"), self.stated, strict=True))


def by_text(text: str) -> Bearing:
    """A name, a geometry or orders. A geometry starts with a count, then small and large."""
    if len(figures := _figures(text)) < 3:
        return by_name(text)
    is_geometry = figures[0].is_integer() and figures[2] > max(figures[:2])
    return by_geometry(text) if is_geometry else by_orders(text)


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
        f"give its geometry as {GEOMETRY}, or its orders as {ORDERS}"
    )


def by_geometry(geometry: str | Sequence[float]) -> Bearing:
    try:
        balls, ball_mm, pitch_mm, *angle = _figures(geometry)
    except ValueError:
        balls, ball_mm, pitch_mm, angle = 0.0, 0, 0, []
    possible = balls.is_integer() and 3 <= balls <= 200 and 0 < 2 * ball_mm < pitch_mm < 1e5
    if not possible or len(angle) > 1 or not all(0 <= degrees <= 90 for degrees in angle):
        raise RotorlabError(f"the geometry '{geometry}' is no {GEOMETRY}, such as 9,7.94,39.04")
    if balls * ball_mm > 3.15 * pitch_mm:
        raise RotorlabError(f"the geometry '{geometry}' has more balls than fit on its circle")
    return Bearing(int(balls), ball_mm, pitch_mm, *angle)


def by_orders(orders: str | Sequence[float]) -> Bearing:
    """Catalogues list the races in either order, and BSF or twice it. Kinematics tell which."""
    figures = _figures(orders)
    if len(figures) in (3, 4) and all(0 < figure < 200 for figure in figures):
        (outer, inner), ball, balls = sorted(figures[:2]), figures[2], sum(figures[:2])
        cage = figures[3] if len(figures) == 4 else outer / balls
        ratio = (inner - outer) / balls
        cosine = ball * ratio / (1 - ratio**2 or 1)  # of the contact angle, if `ball` is 2 x BSF
        whole = balls > 2.9 and abs(balls - round(balls)) < 0.11
        if whole and 0.3 < cosine < 1.1 and abs(cage * balls / outer - 1) < 0.05:
            stated = inner, outer, ball if cosine > 0.6 else 2 * ball, cage
            return Catalogued(round(balls), math.nan, math.nan, stated=stated)
    raise RotorlabError(
        f"the orders '{orders}' are no {ORDERS} of one bearing, such as 5.415,3.585,2.357; give "
        "multiples of the shaft's speed, not Hz"
    )


def _figures(given: str | Sequence[float]) -> list[float]:
    """With spaces or semicolons between the numbers, commas may be their decimal marks."""
    cells: Sequence = given
    if isinstance(given, str):
        cells = re.split(r",? +|; *", given.strip())
        cells = [c.replace(",", ".") for c in cells] if len(cells) > 2 else given.split(",")
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return []
