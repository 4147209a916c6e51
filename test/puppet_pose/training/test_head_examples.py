import math
from dataclasses import replace
from itertools import chain

import cv2
import numpy as np
import pytest

from puppet_pose.evaluation.heads import load_heads
from puppet_pose.orientation.head_classifier import compute_decision_logits, compute_logits
from puppet_pose.puppet.prior import make_rest_pose
from puppet_pose.skeleton import Joint
from puppet_pose.training import head_yaw
from puppet_pose.training.head_examples import (
    HeadExample,
    estimate_label_yaw,
    read_head_examples,
    read_people_examples,
)

NAN = math.nan


@pytest.mark.parametrize(
    ("columns", "expected_degrees"),
    [
        ([0, -3, 3, -7, 7], 0),
        ([11, 8, NAN, 0, NAN], 82),
        ([-11, NAN, -8, NAN, 0], -82),
        ([NAN, NAN, NAN, 7, -7], 180),
        ([NAN, NAN, NAN, 5, NAN], 140),
        pytest.param([5.5, 1.48, 7.02, -6.5, NAN], 42, id="face_model_at_30_degrees_times_gain"),
    ],
)
def test_labelled_face_points_give_yaw(columns, expected_degrees):
    face = np.column_stack([columns, np.zeros(5), np.ones(5)])
    assert math.degrees(estimate_label_yaw(face)) == pytest.approx(expected_degrees, abs=1)


def test_examples_exclude_images_of_check_rows(data):
    check_images = {head.coco_image for head in load_heads(data / "heads") if head.split == "check"}
    examples = chain(read_head_examples(data), read_people_examples(data))
    training_images = {example.coco_image for example in examples}
    assert len(training_images) > 500
    assert not training_images & check_images


def make_example(index):
    """Return a dark head whose patch of skin is where a face at `index` quarter turns would be."""
    yaw, body = math.remainder(index * math.pi / 2, math.tau), make_rest_pose(50 + 60j, 1j, 80)
    image, face = np.full((100, 100, 3), 40, np.uint8), body[Joint.FACE] + 10 * math.sin(yaw)
    if abs(yaw) < 2:
        cv2.circle(image, (round(face.real), round(face.imag)), 12, (224, 172, 150), cv2.FILLED)
    return HeadExample(image=image, body=body, scale=80, yaw=yaw, coco_image=str(index))


def test_training_learns_classes_and_gives_weight_only_to_informative_detector():
    rng, examples = np.random.default_rng(0), [make_example(index) for index in range(48)]
    table = head_yaw.extract_features(head_yaw.generate_copies(examples, rng))

    model = head_yaw.fit_classifier(
        head_yaw.FeatureTable(*(np.repeat(c, 4, 0) for c in table)), rng
    )

    appearance_logits = compute_logits(model, "appearance", table.appearance)
    logits = compute_decision_logits(model, appearance_logits, table.geometry)
    assert np.mean(logits.argmax(axis=1) == table.targets.argmax(axis=1)) > 0.8
    correct, opposite = (
        head_yaw.fit_fusion_weights(
            model,
            [
                replace(example, detector_yaw=np.eye(8)[(2 * index + offset) % 8])
                for index, example in enumerate(examples)
            ],
        )[1]
        for offset in (0, 4)
    )
    assert correct > 0.3
    assert opposite == 0
