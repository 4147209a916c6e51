"""The generalized distance transform, vectorized over many score maps."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from puppet_pose.arrays import Floats

MAX_DISPLACEMENT = 3
"""The maximum displacement of a part from its spring's rounded anchor, in cells."""
INFEASIBLE_SCORE = -1e4
"""The score of an excluded state. It is finite, so that it can be subtracted again."""

_DISPLACEMENTS = np.arange(-MAX_DISPLACEMENT, MAX_DISPLACEMENT + 1, dtype=np.float32)


def compute_spring_scores(offsets: Floats, anchors: Floats, stiffness: Floats) -> Floats:
    """Return the negative deformation energy along one axis. The arguments broadcast."""
    is_in_range = np.abs(offsets - np.rint(anchors)) <= MAX_DISPLACEMENT
    return np.where(
        is_in_range, -stiffness * (offsets - anchors) ** 2, np.float32(INFEASIBLE_SCORE)
    )


def compute_distance_transform(scores: Floats, anchors: Floats, stiffness: Floats) -> Floats:
    """Return, for each map and cell p, the maximum over cells q of q's score plus its spring score.

    `scores` is `(maps, rows, columns)`. A map's spring has zero energy when q - p equals its row
    of `anchors`, `(maps, 2)` as x and y. With a bounded displacement, the transform is a few
    shifted maxima along each axis, which is faster in NumPy than the lower-envelope algorithm.
    """
    map_count, rows, columns = scores.shape
    rest_offsets = np.rint(anchors)
    energy = stiffness[..., None] * (_DISPLACEMENTS + (rest_offsets - anchors)[..., None]) ** 2
    margin = int(np.abs(rest_offsets).max()) + MAX_DISPLACEMENT
    padded = np.full(
        (map_count, rows + 2 * margin + 1, columns + 2 * margin), INFEASIBLE_SCORE, np.float32
    )
    padded[:, margin : margin + rows, margin : margin + columns] = scores

    # Each map is shifted by its anchor and flattened, so a shift along either axis is a slice.
    height, width = rows + 2 * MAX_DISPLACEMENT + 1, columns + 2 * MAX_DISPLACEMENT
    origin_count = 2 * (margin - MAX_DISPLACEMENT) + 1
    shape = (map_count, origin_count, origin_count, height, width)
    views = as_strided(padded, shape, (*padded.strides, *padded.strides[1:]), writeable=False)
    left, top = (rest_offsets.astype(np.intp) + margin - MAX_DISPLACEMENT).T
    best = views[np.arange(map_count), top, left].reshape(map_count, -1)
    for axis, stride, length in ((1, width, (rows + 1) * width), (0, 1, rows * width)):
        source = best
        best = source[:, :length] - energy[:, axis, :1]
        for step in range(1, len(_DISPLACEMENTS)):
            shifted = source[:, step * stride : step * stride + length]
            np.maximum(best, shifted - energy[:, axis, step, None], out=best)
    transformed: Floats = best.reshape(map_count, rows, width)[..., :columns]
    return transformed
