import math
from dataclasses import replace

import numpy as np
import pytest

from puppet_pose.training.networks.annotations import (
    add_detections,
    collect_annotations,
    merge_prediction,
)
from puppet_pose.training.networks.body_geometry import MIRRORED_JOINTS, estimate_yaw, measure_body
from puppet_pose.training.networks.source_image import SourceImage

ALL_JOINTS = np.ones(17, bool)


def make_source(set_name, points, is_known=ALL_JOINTS, **fields):
    keypoints = np.column_stack([points, 2 * is_known])[None]
    return SourceImage(
        set_name=set_name,
        name="a",
        size=(256, 256),
        read_pixels=None,
        keypoints=keypoints,
        **fields,
    )


def make_person(*arguments):
    return collect_annotations([make_source(*arguments)]).get_person(0)


def test_body_of_sideways_person_has_same_torso_and_quarter_turn_roll(front_view):
    upright = measure_body(front_view, ALL_JOINTS)
    sideways = measure_body(front_view[:, ::-1] * (-1, 1), ALL_JOINTS)

    assert upright.neck.tolist() == [64, 40]
    assert upright.torso == pytest.approx(math.hypot(16, 28), rel=0.1)
    assert (upright.roll, sideways.roll) == pytest.approx((0, math.pi / 2))
    assert sideways.torso == pytest.approx(upright.torso)


@pytest.mark.parametrize(
    ("face_flags", "expected_degrees"),
    [
        pytest.param([1, 1, 1, 1, 1], 0, id="front"),
        pytest.param([1, 1, 0, 1, 0], -88, id="left_side_of_face"),
        pytest.param([1, 0, 1, 0, 1], 88, id="right_side_of_face"),
        pytest.param([0, 0, 0, 0, 1], 140, id="right_ear_only"),
        pytest.param([0, 0, 0, 1, 1], 180, id="both_ears_only"),
        pytest.param([0, 0, 0, 0, 0], math.nan, id="hidden_face_in_front_view"),
    ],
)
def test_yaw_follows_labelled_face_points(front_view, face_flags, expected_degrees):
    is_known = np.array([*face_flags, *[1] * 12], bool)

    yaw = estimate_yaw(front_view, is_known, measure_body(front_view, is_known), (128, 128))

    assert math.degrees(yaw) == pytest.approx(expected_degrees, nan_ok=True)


def test_person_without_shoulders_becomes_ignore_box(front_view):
    source = make_source("scenes", front_view, np.arange(17) > 10, person_boxes=np.ones((1, 4)))

    assert collect_annotations([source]).ignore_boxes.tolist() == [[0, 1, 1, 1, 1]]


@pytest.mark.parametrize(
    ("set_name", "is_held_out", "expected_wrist_shift", "expected_nose_weight"),
    [
        ("scenes", False, 0, 0),
        ("lsp", False, 0, 1),
        ("sports", False, 2, 1),
        ("sports", True, 0, 0),
    ],
)
def test_teacher_fills_missing_and_noisy_labels_of_training_images(
    front_view, set_name, is_held_out, expected_wrist_shift, expected_nose_weight
):
    has_no_face = np.arange(17) >= 5
    source = make_source(set_name, front_view, has_no_face, is_held_out=is_held_out)

    merged = merge_prediction(
        make_person(set_name, front_view, has_no_face),
        make_person("scenes", front_view + 2),
        source,
    )

    assert merged.points[9] == pytest.approx(front_view[9] + expected_wrist_shift)
    assert merged.weights[0] == expected_nose_weight


def test_prediction_with_swapped_sides_is_rejected(front_view):
    labelled = make_person("sports", front_view)
    swapped = make_person("scenes", front_view[list(MIRRORED_JOINTS)])

    merged = merge_prediction(labelled, swapped, make_source("sports", front_view))

    assert merged.points.tolist() == front_view.tolist()
    assert merged.weights.tolist() == (labelled.weights / 2).tolist()


def test_detections_are_added_ignored_or_dropped_as_duplicates(front_view):
    labelled, duplicate, certain, uncertain = (
        make_person("scenes", front_view + np.array([shift, 0])) for shift in (0, 2, 50, 100)
    )
    detections = [(0.99, duplicate), (0.99, certain), (0.7, replace(uncertain, box=np.ones(4)))]

    annotations = add_detections([labelled], np.zeros((0, 5)), detections)

    assert annotations.people["neck"][:, 0].tolist() == [64, 114]
    assert annotations.ignore_boxes.tolist() == [[0, 1, 1, 1, 1]]
