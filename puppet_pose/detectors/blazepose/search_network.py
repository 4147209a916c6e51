"""The search network, which proposes the neck, size and roll of everyone in an image."""

import math
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np

from puppet_pose.arrays import Image, sigmoid, to_logit
from puppet_pose.detectors.network import Network, read_network_file
from puppet_pose.detectors.proposals import make_proposal
from puppet_pose.detectors.protocol import Detection
from puppet_pose.errors import ModelError

SEARCH_SIZE = 320
"""The longest side of the network's input, in pixels."""
_MIN_PROPOSAL_SCORE = 0.25
_SIZE_MULTIPLE, _STRIDE, _TORSO_UNIT = 32, 8, 32
"""Pixels. The network's architecture fixes them."""
_MIN_TORSO = 10
"""Input pixels. A smaller person is left to a search of a tile."""
_CACHED_SIZE_COUNT = 4


class SearchNetwork:
    def __init__(self, path: Path) -> None:
        make_network = partial(Network, read_network_file(path), path=path)
        # A damaged file must fail now, not in the first search.
        if make_network(size=(_SIZE_MULTIPLE, _SIZE_MULTIPLE)).output_shapes[0][3:] != (6,):
            raise ModelError(f"{path} is not a search network written by `puppet-pose train`")
        self._get_network = lru_cache(_CACHED_SIZE_COUNT)(make_network)

    def propose_people(self, image: Image) -> list[Detection]:
        """Return a proposal for each neck in an RGB image, best first."""
        zoom = min(1.0, SEARCH_SIZE / max(image.shape[:2]))
        if zoom < 1:
            size = [math.ceil(side * zoom - 1e-6) for side in image.shape[1::-1]]
            image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        bottom, right = (-side % _SIZE_MULTIPLE for side in image.shape[:2])
        image = cv2.copyMakeBorder(image, 0, bottom, 0, right, cv2.BORDER_CONSTANT)
        (cells,) = self._get_network(size=image.shape[1::-1]).run_inference(image, gain=1 / 255)

        logits = np.ascontiguousarray(cells[..., 0])
        is_maximum = logits == cv2.dilate(logits, np.ones((3, 3), np.uint8))
        rows, columns = np.nonzero(is_maximum & (logits > to_logit(_MIN_PROPOSAL_SCORE)))
        logit, x, y, log_torso, spine_x, spine_y = cells[rows, columns].astype(float).T
        necks = _STRIDE * (columns + x + 0.5 + 1j * (rows + y + 0.5)) / zoom - (0.5 + 0.5j)
        torsos, spines, scores = (
            _TORSO_UNIT * np.exp(log_torso),
            spine_x + 1j * spine_y,
            sigmoid(logit),
        )
        return [
            make_proposal(
                necks[index], spines[index], torsos[index] / zoom, score=float(scores[index])
            )
            for index in np.argsort(-logit, kind="stable").tolist()
            if torsos[index] >= _MIN_TORSO
        ]
