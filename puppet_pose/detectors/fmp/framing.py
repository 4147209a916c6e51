"""The crop geometries on which the two trees are trained."""

from functools import cache

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.detectors.protocol import Framing
from puppet_pose.image.hog import CELL_SIZE, cells_to_pixels

FRAMINGS = {
    "upper": Framing(width=140, height=130, torso=45.0, neck_row=57.0, mirror=True),
    "full": Framing(width=140, height=175, torso=45.0, neck_row=57.0, mirror=True),
}
TRUNK_FRAMING = Framing(width=80, height=80, torso=30.0, neck_row=32.0)

_NECK_SIGMA = 0.25
"""The standard deviation of the neck from its nominal position in the crop, in body scales."""


@cache
def compute_neck_prior(framing: Framing) -> Floats:
    """Return the neck's log prior in each cell, which favors the framed person over neighbors."""
    x = (
        cells_to_pixels(np.arange(framing.width // CELL_SIZE, dtype=float))
        - (framing.width - 1) / 2
    )
    y = cells_to_pixels(np.arange(framing.height // CELL_SIZE, dtype=float)) - framing.neck_row
    prior: Floats = -0.5 * (x**2 + y[:, None] ** 2) / (_NECK_SIGMA * framing.torso) ** 2
    return prior.astype(np.float32)
