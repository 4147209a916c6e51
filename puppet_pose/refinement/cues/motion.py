"""The motion cue: the flow inside a part, relative to the background (Ma et al., Eq. 11)."""

from dataclasses import replace

import numpy as np

from puppet_pose.arrays import ComplexPoints, Floats, mean_last_axis
from puppet_pose.motion.flow import Flow

_HALF_RESPONSE_SPEED = 0.8
"""Tuned: the speed at which the cue is 0.5, in body scales per second."""
_MIN_DISPLACEMENT = 0.05
"""Tuned: smaller flow vectors are noise, in window pixels."""


def normalize_speed(flow: Flow, displacements: ComplexPoints, scale: float) -> Floats:
    """Map `displacements` in pixels to 0..1, independently of the frame rate and the scale."""
    distances = np.abs(displacements)
    response: Floats = distances / (
        distances + _HALF_RESPONSE_SPEED * scale * max(flow.until - flow.since, 1e-3)
    )
    return response


def forward_warp_flow(flow: Flow) -> Flow:
    """Return `flow` with each vector moved to its endpoint and the camera shift subtracted.

    Candidates lie in the later frame, but flow is indexed by the earlier frame. Without the warp,
    the cue would be highest at a hand's previous position.
    """
    row_count, column_count = flow.vectors.shape[:2]
    vectors = flow.vectors.view(np.complex64).ravel()
    relative_vectors = vectors - np.complex64(flow.camera_shift / flow.window.pixel_size)
    order = np.flatnonzero(np.abs(relative_vectors) > _MIN_DISPLACEMENT)
    order = order[np.abs(relative_vectors[order]).argsort()]
    rows, columns = np.divmod(order, column_count)
    rows = np.rint(rows + vectors[order].imag).astype(int).clip(0, row_count - 1)
    columns = np.rint(columns + vectors[order].real).astype(int).clip(0, column_count - 1)
    warped = np.zeros((row_count, column_count), np.complex64)
    # Where several vectors end in one pixel, the last one, which is the longest, is kept.
    warped[rows, columns] = relative_vectors[order]
    return replace(flow, vectors=warped[..., None].view(np.float32))


def compute_motion_likelihood(flow: Flow, points: ComplexPoints, scale: float) -> Floats:
    """Return the mean response at `(..., samples)` points. `flow` is from `forward_warp_flow`."""
    return mean_last_axis(normalize_speed(flow, flow.sample_displacements(points), scale))
