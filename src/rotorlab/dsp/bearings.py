"""The rates at which a rolling bearing's faults are struck."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Bearing:
    """The geometry of a bearing whose inner race turns and whose outer race stands still."""

    balls: int
    ball_mm: float
    pitch_mm: float
    contact_deg: float = 0.0

    @property
    def orders(self) -> dict[str, float]:
        """Impacts per turn of the shaft: BPFI, BPFO, 2 x BSF, and the cage's own FTF.

        A damaged ball strikes both races in each of its turns, hence twice its spin frequency.
        """
        ratio = self.ball_mm / self.pitch_mm * math.cos(math.radians(self.contact_deg))
        return {
            "inner": self.balls / 2 * (1 + ratio),
            "outer": self.balls / 2 * (1 - ratio),
            "ball": self.pitch_mm / self.ball_mm * (1 - ratio**2),
            "cage": (1 - ratio) / 2,
        }

    @property
    def sideband_orders(self) -> dict[str, float]:
        """How often a moving fault passes the load zone: with the shaft, or with the cage."""
        return {"inner": 1.0, "ball": self.orders["cage"]}


BEARING_6203 = Bearing(balls=8, ball_mm=6.747, pitch_mm=28.499)
BEARING_6205 = Bearing(balls=9, ball_mm=7.94, pitch_mm=39.04)
BEARING_MFPT = Bearing(balls=8, ball_mm=5.969, pitch_mm=31.623)
