"""Approximate poses, which a search proposes for the detector to confirm."""

import numpy as np

from puppet_pose.arrays import normalize_vectors, to_points
from puppet_pose.detectors.protocol import Detection
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import Joint


def make_proposal(neck: complex, spine: complex, scale: float, *, score: float) -> Detection:
    """Return the rest pose at `neck`, with its spine in the direction `spine`."""
    body = make_rest_pose(neck, complex(normalize_vectors(np.array(spine))), scale)
    return Detection(keypoints=to_points(body), confidence=np.ones(len(Joint)), score=score)
