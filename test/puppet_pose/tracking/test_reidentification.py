import cv2
import numpy as np
import pytest

from puppet_pose.arrays import to_complex
from puppet_pose.image.frame import Frame
from puppet_pose.tracking.geometry import ScaledBody
from puppet_pose.tracking.reidentification import AppearanceGallery, compute_descriptor


def make_gallery(image, pose):
    gallery, body = AppearanceGallery(), ScaledBody(to_complex(pose.keypoints), pose.scale)
    gallery.recent.append(compute_descriptor(Frame(image), body, ~pose.occluded))
    gallery.add_view(gallery.recent[0], 0.0, 0.0)
    return gallery


def draw_body_mask(image, pose, thickness):
    lines = [pose.keypoints[rows].astype(np.int32) for rows in ([0, 2, 1], [5, 4, 3, 6, 7, 8])]
    mask = np.zeros(image.shape[:2], np.uint8)
    return cv2.polylines(mask, lines, False, 1, round(thickness * pose.scale))[..., None] > 0


@pytest.mark.parametrize("gain", [(1, 1, 1), (0.55, 0.55, 0.55), (0.7, 0.9, 1.1)])
def test_same_person_is_accepted_in_another_pose_and_light(demo_frames, baseline_poses, gain):
    image = (demo_frames[8] * np.array(gain)).clip(0, 255).astype(np.uint8)
    assert (
        make_gallery(image, baseline_poses[8]).compute_score(
            make_gallery(demo_frames[0], baseline_poses[0])
        )
        > 0
    )


def test_same_person_is_accepted_against_another_background(demo_frames, baseline_poses):
    image = np.where(
        draw_body_mask(demo_frames[0], baseline_poses[0], 0.55),
        demo_frames[0],
        np.uint8([0, 200, 0]),
    )
    assert (
        make_gallery(image, baseline_poses[0]).compute_score(
            make_gallery(demo_frames[0], baseline_poses[0])
        )
        > 0
    )


def test_other_clothes_are_rejected_against_the_same_background(demo_frames, baseline_poses):
    recolored = (demo_frames[0] * np.array([0.3, 0.5, 1.6])).clip(0, 255).astype(np.uint8)
    image = np.where(
        draw_body_mask(demo_frames[0], baseline_poses[0], 0.55), recolored, demo_frames[0]
    )
    assert (
        make_gallery(image, baseline_poses[0]).compute_score(
            make_gallery(demo_frames[0], baseline_poses[0])
        )
        < 0
    )
