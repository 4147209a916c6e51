"""The crop of the head from which its yaw is classified."""

import cmath

from puppet_pose.arrays import ComplexPoints
from puppet_pose.image.window import Window
from puppet_pose.skeleton import Joint

BOX_HEIGHT, BOX_WIDTH = 33, 28
"""The head box of Tian et al., in crop pixels."""
BOX_MARGIN = 6
"""Tuned: the margin that includes a profile's outline and the shoulders, in crop pixels."""
BOX_SLICES = (slice(BOX_MARGIN, -BOX_MARGIN), slice(BOX_MARGIN, -BOX_MARGIN))
HEAD_SIZE = 0.5
"""Tuned: the box's height in body scales."""


def get_head_window(body: ComplexPoints, scale: float) -> Window:
    """Return the window of the head box and its margin, rotated so that the belly is below it."""
    face = complex(body[Joint.FACE])
    roll = cmath.phase((complex(body[Joint.BELLY]) - face) / 1j)
    size = (BOX_WIDTH + 2 * BOX_MARGIN, BOX_HEIGHT + 2 * BOX_MARGIN)
    return Window(face.real, face.imag, HEAD_SIZE * scale / BOX_HEIGHT, *size, roll)
