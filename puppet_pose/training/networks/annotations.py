"""One table of all people in the source images, from their labels and the teacher's predictions."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from puppet_pose.arrays import Floats
from puppet_pose.training.networks.body_geometry import (
    HIPS,
    MIRRORED_JOINTS,
    SHOULDERS,
    Body,
    estimate_box,
    estimate_yaw,
    measure_body,
)
from puppet_pose.training.networks.source_image import SourceImage

_MAX_AGREEMENT_ERROR = 0.3
"""The teacher agrees with a label within this many torso lengths."""
_DUPLICATE_DISTANCE = 0.35
"""Two necks within this many torso lengths belong to one person."""
_MIN_DETECTION_SCORE, _MIN_SHOULDER_WEIGHT = 0.85, 0.4

type Table = dict[str, Floats]


@dataclass(frozen=True, kw_only=True, eq=False)
class Person:
    """The training targets of one person. NaN marks an unknown target."""

    image_index: int
    box: Floats
    points: Floats
    """`(17, 2)`."""
    weights: Floats
    """`(17,)`, the loss weight of each point; 0 where its position is unknown."""
    in_view: Floats
    visible: Floats
    yaw: float

    @cached_property
    def body(self) -> Body | None:
        return measure_body(self.points, self.weights > 0)


_PERSON_FIELDS = [field.name for field in fields(Person)]


@dataclass(frozen=True, eq=False)
class Annotations:
    people: Table
    """The fields of `Person` and `Body`, with one row for each person."""
    ignore_boxes: Floats
    """`(boxes, 5)`: the image index, left, top, right and bottom of what is not background."""
    is_complete: bool = False
    """Whether a detector has searched all images for people without labels."""

    def get_person(self, index: int) -> Person:
        row = {key: self.people[key][index] for key in _PERSON_FIELDS}
        return Person(**row | {"image_index": int(row["image_index"])})  # type: ignore[arg-type]


def _make_table(people: Iterable[Person]) -> Table:
    rows = [
        {key: getattr(person, key) for key in _PERSON_FIELDS} | person.body._asdict()
        for person in people
        if person.body
    ]
    return (
        {key: np.array([row[key] for row in rows], np.float32) for key in rows[0]} if rows else {}
    )


def _convert_labels(source: SourceImage, image_index: int, person_index: int) -> Person | None:
    points, flags = source.keypoints[person_index, :, :2], source.keypoints[person_index, :, 2]
    is_known = (flags > 0) & ((points > -1) & (points <= source.size)).all(axis=1)
    body = measure_body(points, is_known)
    if body is None:
        return None
    weights = is_known * (0.5 if source.image_set.is_noisy else 1.0)
    if source.set_name == "clips":  # J-HMDB defines these joints differently from COCO.
        weights[np.r_[SHOULDERS, HIPS]] *= 0.1
    is_coco = source.image_set.is_coco
    return Person(
        image_index=image_index,
        box=estimate_box(points[is_known], body, source.size)
        if source.person_boxes is None
        else source.person_boxes[person_index],
        points=points,
        weights=weights,
        in_view=np.where(is_known, 1.0, 0.0 if is_coco else np.nan),
        visible=np.where(is_coco, flags == 2, np.nan),
        yaw=estimate_yaw(points, is_known, body, source.size) if is_coco else math.nan,
    )


def collect_annotations(sources: Sequence[SourceImage]) -> Annotations:
    """Return the labels of `sources`. A person with too few keypoints becomes an ignore box."""
    people, boxes = [], []
    for image_index, source in enumerate(sources):
        boxes += [[image_index, *box] for box in source.ignore_boxes]
        for person_index in range(len(source.keypoints)):
            if person := _convert_labels(source, image_index, person_index):
                people.append(person)
            elif source.person_boxes is None:
                boxes.append([image_index, 0, 0, *source.size])
            else:
                boxes.append([image_index, *source.person_boxes[person_index]])
    return Annotations(_make_table(people), np.reshape(boxes, (-1, 5)))


def merge_prediction(labelled: Person, predicted: Person, source: SourceImage) -> Person:
    """Return `labelled`, with the targets that it lacks taken from the teacher's `predicted`."""
    body, is_known = labelled.body, labelled.weights > 0
    if source.is_held_out or body is None:
        return labelled
    errors, mirrored_errors = (
        np.linalg.norm(points - labelled.points, axis=1) / body.torso
        for points in (predicted.points, predicted.points[list(MIRRORED_JOINTS)])
    )
    max_error = min(_MAX_AGREEMENT_ERROR, 1.5 * float(np.median(mirrored_errors[is_known])))
    is_same_pose = np.median(errors[is_known]) < max_error
    if source.image_set.is_coco:
        has_no_yaw = math.isnan(labelled.yaw)
        return replace(labelled, yaw=predicted.yaw) if is_same_pose and has_no_yaw else labelled
    if not is_same_pose:
        return replace(labelled, weights=labelled.weights / 2)
    agrees = (predicted.weights > 0.5) & (errors < _MAX_AGREEMENT_ERROR)
    use_label = is_known & ~(agrees & source.image_set.is_noisy)
    return replace(
        predicted,
        points=np.where(use_label[:, None], labelled.points, predicted.points),
        weights=np.where(use_label, labelled.weights, predicted.weights),
        in_view=np.where(is_known, np.maximum(predicted.in_view, 0.8), predicted.in_view),
    )


def add_detections(
    labelled: Sequence[Person], ignore_boxes: Floats, detections: Iterable[tuple[float, Person]]
) -> Annotations:
    """Return `labelled` and the new people among `detections`, which are scores and predictions.

    A detection whose score or pose is uncertain becomes an ignore box.
    """
    people, boxes = list(labelled), ignore_boxes.tolist()
    bodies: dict[int, list[Body]] = defaultdict(list)
    for person in labelled:
        bodies[person.image_index] += filter(None, [person.body])
    for score, person in sorted(detections, key=lambda detection: -detection[0]):
        body, others = person.body, bodies[person.image_index]
        if body and any(
            math.dist(body.neck, other.neck) < _DUPLICATE_DISTANCE * max(body.torso, other.torso)
            for other in others
        ):
            continue
        has_shoulders = person.weights[SHOULDERS].min() > _MIN_SHOULDER_WEIGHT
        if body and has_shoulders and score > _MIN_DETECTION_SCORE:
            people.append(person)
            others.append(body)
        else:
            boxes.append([person.image_index, *person.box])
    return Annotations(_make_table(people), np.reshape(boxes, (-1, 5)), is_complete=True)
