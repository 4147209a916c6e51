"""Head and torso detection with the small tree, on an image pyramid."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from puppet_pose.arrays import Floats, Image, Points
from puppet_pose.detectors.fmp.features import compute_search_features
from puppet_pose.detectors.fmp.framing import TRUNK_FRAMING
from puppet_pose.detectors.fmp.inference import TreeInference, find_strongest_peaks, get_cells
from puppet_pose.detectors.fmp.mixture import PartMixture
from puppet_pose.detectors.fmp.parts import TRUNK_TREE, compute_keypoints
from puppet_pose.image.hog import CELL_SIZE, cells_to_pixels
from puppet_pose.models.loader import Model
from puppet_pose.skeleton import Joint, compute_torso_length

_MAX_LEVEL_WIDTH = 400
"""The first level has at most the area of a 4:3 image of this width, which bounds the cost."""
_MAX_ZOOM = 1.5
_LEVELS_PER_OCTAVE = 3
_PADDING = (CELL_SIZE, 4 * CELL_SIZE, CELL_SIZE, CELL_SIZE)
"""Pixels of padding at the top, bottom, left and right, for parts that are out of the image."""
_DUPLICATE_DISTANCE = 0.5
"""Detections whose necks are closer than this, in body scales, may be duplicates."""


@dataclass(frozen=True, eq=False)
class TrunkDetection:
    score: float
    """The tree's uncalibrated score."""
    keypoints: Points
    """`(15, 2)`, with the limbs parallel to the spine."""


class TrunkDetector:
    """Detects only the face, shoulders, flanks and hips, whose appearance varies least."""

    def __init__(self, model: Model) -> None:
        self.skin_table: Floats = model["skin"]
        self._mixture = PartMixture.from_model(TRUNK_TREE, model)

    def detect_trunks(self, search_image: Image, *, max_count: int) -> list[TrunkDetection]:
        """Return up to `max_count` trunks of any size in an RGB image, best first."""
        candidates = []
        for level, zoom in _build_pyramid(search_image):
            inference = self._run_inference(
                cv2.copyMakeBorder(level, *_PADDING, cv2.BORDER_CONSTANT)
            )
            root_scores = inference.root_scores.max(axis=0, keepdims=True)
            for x, y, score in find_strongest_peaks(root_scores, max_count=max_count, radius=3)[0]:
                candidates.append((score, inference, int(y), int(x), zoom))
        trunks: list[TrunkDetection] = []
        for score, inference, row, column, zoom in sorted(candidates, key=lambda entry: -entry[0]):
            cells = get_cells(inference.backtrack_from_root(row, column))
            positions = (cells_to_pixels(cells) - (_PADDING[2], _PADDING[0]) + 0.5) / zoom - 0.5
            trunk = TrunkDetection(float(score), compute_keypoints(TRUNK_TREE, positions))
            if not any(_is_duplicate(trunk, other) for other in trunks):
                trunks.append(trunk)
            if len(trunks) == max_count:
                break
        return trunks

    def _run_inference(self, image: Image) -> TreeInference:
        return TreeInference(
            self._mixture,
            self._mixture.compute_responses(compute_search_features(image, self.skin_table)),
        )


def _build_pyramid(search_image: Image) -> Iterator[tuple[Image, Floats]]:
    """Yield each pyramid level and its zoom along x and y, until a trunk no longer fits."""
    size = np.array(search_image.shape[1::-1])
    zoom = min(_MAX_ZOOM, _MAX_LEVEL_WIDTH * (0.75 / size.prod()) ** 0.5)
    level = search_image
    while size.min() * zoom >= TRUNK_FRAMING.torso:
        width, height = np.rint(size * zoom).astype(int).tolist()
        interpolation = cv2.INTER_AREA if width < level.shape[1] else cv2.INTER_LINEAR
        level = cv2.resize(level, (width, height), interpolation=interpolation)
        yield level, (width, height) / size
        zoom *= 0.5 ** (1 / _LEVELS_PER_OCTAVE)


def _is_duplicate(first: TrunkDetection, second: TrunkDetection) -> bool:
    neck_distance = np.linalg.norm(first.keypoints[Joint.NECK] - second.keypoints[Joint.NECK])
    smaller, larger = sorted(
        float(compute_torso_length(trunk.keypoints)) for trunk in (first, second)
    )
    return bool(neck_distance < _DUPLICATE_DISTANCE * larger and larger < 2 * smaller)
