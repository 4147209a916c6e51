"""One person's appearance model: their build and colors, and the image cues that use them."""

from functools import cache
from typing import NamedTuple

import numpy as np

from puppet_pose.arrays import ComplexPoints, Flags, Floats, Indices, mean_last_axis, to_points
from puppet_pose.image.frame import Frame
from puppet_pose.puppet.occlusion import find_hidden_points
from puppet_pose.puppet.shapes import RAY_COUNT, PartPattern, get_build_count, make_ring_pattern
from puppet_pose.puppet.topology import SkeletonTopology
from puppet_pose.refinement.cues.color import ColorModel, compute_histograms
from puppet_pose.refinement.cues.contour import RING_RADII, compute_contour_likelihood
from puppet_pose.refinement.cues.hand import compute_hand_centers
from puppet_pose.refinement.cues.person_crop import PersonCrop
from puppet_pose.refinement.sampling import make_spiral

_HISTOGRAM_RADII = (0.15, 0.35, 0.55, 0.75)
"""Tuned: the rings that are sampled for a part's histogram, as fractions of its outline."""
_HAND_SAMPLES = make_spiral(0.06 * np.sqrt(np.linspace(0, 1, len(_HISTOGRAM_RADII) * RAY_COUNT)))
"""Tuned: the samples for a hand's histogram, in body scales from its center."""
_SPARSE_HAND_SAMPLES = _HAND_SAMPLES[4::10]
_MASK_MARGIN = 0.15
"""Tuned: flow within this many body scales of the mask includes the masked object's motion."""
_IDENTITY_PARTS = np.arange(4)
"""The head, torso and upper arms. Their positions are reliable enough to identify a person."""


class _Patterns(NamedTuple):
    contour: PartPattern
    histogram: PartPattern
    interior: PartPattern


@cache
def _get_patterns(topology: SkeletonTopology, build: int) -> _Patterns:
    ring_radii = RING_RADII, _HISTOGRAM_RADII, RING_RADII[:1]
    return _Patterns(*(make_ring_pattern(topology, build, *radii) for radii in ring_radii))


def find_visible_points(
    frame: Frame,
    topology: SkeletonTopology,
    body: ComplexPoints,
    scale: float,
    points: ComplexPoints,
    z_order: Indices,
) -> Flags:
    """Return which of `(parts, n)` points are in the image, unmasked and behind no other part."""
    is_in_view = frame.is_visible(to_points(points), margin=_MASK_MARGIN * scale)
    return is_in_view & ~find_hidden_points(topology, body, scale, points, z_order)


class Appearance:
    """The color model has one region for each part, then one for each hand or foot."""

    def __init__(
        self,
        topology: SkeletonTopology,
        frame: Frame,
        body: ComplexPoints,
        scale: float,
        z_order: Indices,
    ) -> None:
        self._topology = topology
        self._part_regions = np.arange(topology.part_count)
        self._hand_regions = topology.part_count + np.arange(len(topology.distal_joints))
        crop = PersonCrop.from_keypoints(frame, body, scale)
        self.build = _select_build(topology, crop, body, scale)
        self._colors = ColorModel(self.compute_color_histograms(frame, crop, body, scale, z_order))

    @property
    def interior_pattern(self) -> PartPattern:
        """One ring of points inside each part."""
        return _get_patterns(self._topology, self.build).interior

    def compute_color_histograms(
        self, frame: Frame, crop: PersonCrop, body: ComplexPoints, scale: float, z_order: Indices
    ) -> Floats:
        """Return the color histogram of each region of `body` in `frame`."""
        topology = self._topology
        pattern = _get_patterns(topology, self.build).histogram
        part_points = pattern.compute_points(body[None], scale)[:, 0]
        hand_points = compute_hand_centers(topology, body[None], scale) + _HAND_SAMPLES * scale
        is_part_visible = find_visible_points(frame, topology, body, scale, part_points, z_order)
        is_wrist_visible = is_part_visible[topology.lower_parts, RAY_COUNT // 2, None]
        is_hand_visible = frame.is_visible(to_points(hand_points)) & is_wrist_visible
        return compute_histograms(
            crop,
            np.vstack([part_points, hand_points]),
            np.vstack([is_part_visible, is_hand_visible]),
        )

    def compute_similarity(self, histograms: Floats) -> float:
        """Return the similarity of `histograms` to this person's, from 0 to 1."""
        return self._colors.compute_similarity(histograms, _IDENTITY_PARTS)

    def update_colors(self, histograms: Floats, *, rate: float) -> None:
        """Blend `histograms` into the color model with the weight `rate`."""
        self._colors.update_histograms(histograms, rate=rate)

    def swap_left_right(self) -> None:
        """Exchange the colors of the left and right limbs."""
        mirrored_hands = self._hand_regions.reshape(-1, 2)[:, ::-1].ravel()
        regions = [*self._topology.mirrored_parts, *mirrored_hands, -1]
        self._colors = ColorModel(self._colors.histograms[regions])

    def compute_hand_color_likelihood(
        self, crop: PersonCrop, centers: ComplexPoints, scale: float
    ) -> Floats:
        """Return how well the colors at `(limbs, n)` `centers` match each limb's hand."""
        points = centers[..., None] + _SPARSE_HAND_SAMPLES * scale
        return mean_last_axis(self._colors.compute_probabilities(crop, points, self._hand_regions))

    def compute_image_cues(
        self,
        crop: PersonCrop,
        bodies: ComplexPoints,
        hand_centers: ComplexPoints,
        scale: float,
        visibility: Floats,
    ) -> tuple[Floats, Floats, ComplexPoints]:
        """Return the contour likelihoods, the color likelihoods and the parts' interior points.

        `visibility` `(parts, RAY_COUNT)` is that of the predicted body's interior points.
        """
        topology, lower_parts = self._topology, self._topology.lower_parts
        points = _get_patterns(topology, self.build).contour.compute_points(bodies, scale)
        interior_points = points[..., :RAY_COUNT]
        weights = (visibility + 0.1)[..., None]
        weights[lower_parts] = 1
        matches = self._colors.compute_probabilities(crop, interior_points, self._part_regions)
        color = (matches @ weights)[..., 0] / weights.sum(axis=1)
        hand_color = self.compute_hand_color_likelihood(crop, hand_centers, scale)
        color[lower_parts] = (color[lower_parts] + hand_color) / 2
        return compute_contour_likelihood(topology, crop, points, bodies), color, interior_points


def _select_build(
    topology: SkeletonTopology, crop: PersonCrop, body: ComplexPoints, scale: float
) -> int:
    """Return the build whose outline has the highest contour likelihood."""
    patterns = [_get_patterns(topology, build).contour for build in range(get_build_count())]
    points = np.hstack([pattern.compute_points(body[None], scale) for pattern in patterns])
    bodies = np.tile(body, (len(patterns), 1))
    return int(compute_contour_likelihood(topology, crop, points, bodies).sum(axis=0).argmax())
