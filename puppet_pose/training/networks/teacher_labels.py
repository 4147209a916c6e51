"""Labelling of everyone in the source images, with DETR (Carion et al., 2020) and the teacher."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from puppet_pose.training.networks.annotations import Annotations, add_detections, merge_prediction
from puppet_pose.training.networks.image_store import ImageStore, make_transforms
from puppet_pose.training.networks.teacher import normalize_images, predict_people
from puppet_pose.training.networks.tensors import DEVICE, IS_GPU, disable_gradients
from puppet_pose.training.networks.training_set import TrainingSet

_DETECTOR_SIDE, _PERSON_CLASS = 512, 1
_MIN_BOX_SCORE, _MIN_POSE_SCORE = 0.4, 0.7
_MIN_POSE_SIDE = 28
"""A shorter box, in stored pixels, gets no pose."""


@disable_gradients
def detect_people(detector: nn.Module, store: ImageStore) -> Tensor:
    """Return rows of image index, score, left, top, right and bottom.

    `detector` is a `transformers.DetrForObjectDetection`.
    """
    rows, detector = [], detector.to(DEVICE).eval()
    for indices in torch.arange(len(store.sizes), device=DEVICE).split(96 if IS_GPU else 1):
        sizes = store.sizes[indices]
        corners, pixel_sizes = torch.full_like(sizes, -0.5), sizes.amax(1) / _DETECTOR_SIDE
        transforms = make_transforms(corners, (-0.5, -0.5), pixel_sizes)
        with torch.compiler.set_stance("force_eager"):
            images, is_inside = store.crop_images(indices, transforms, (_DETECTOR_SIDE,) * 2)
        with torch.autocast(DEVICE, torch.float16, enabled=IS_GPU):
            outputs = detector(normalize_images(images) * is_inside, is_inside[:, 0].long())
        scores = outputs.logits.float().softmax(-1)[..., _PERSON_CLASS]
        example, query = (scores > _MIN_BOX_SCORE).nonzero().T
        boxes = outputs.pred_boxes[example, query].float() * sizes[example].repeat(1, 2)
        centers, sides = boxes.split(2, 1)
        columns = indices[example], scores[example, query], centers - sides / 2, centers + sides / 2
        rows.append(torch.column_stack(columns))
    return torch.cat(rows)


def label_people(
    teacher: nn.Module, data: TrainingSet, annotations: Annotations, detections: Tensor
) -> Annotations:
    """Return `annotations`, completed by the teacher and with the people in `detections`.

    A held-out image gets ignore boxes only, so that validation uses the original labels.
    """
    store = data.store
    predictions = predict_people(teacher, store, data.people["image_index"], data.people["box"])
    labelled = [
        merge_prediction(annotations.get_person(index), person, data.sources[person.image_index])
        for index, person in enumerate(predictions)
    ]
    indices, scores, boxes = detections[:, 0].long(), detections[:, 1], detections[:, 2:]
    sides = (boxes[:, 2:] - boxes[:, :2]).amax(1) * store.scales[indices]
    needs_pose = (scores > _MIN_POSE_SCORE) & (sides > _MIN_POSE_SIDE)
    detected = predict_people(teacher, store, indices[needs_pose], boxes[needs_pose])
    other_boxes = detections[~needs_pose][:, [0, 2, 3, 4, 5]].cpu().numpy()
    return add_detections(
        labelled,
        np.vstack([annotations.ignore_boxes, other_boxes]),
        zip((scores * ~data.is_held_out[indices])[needs_pose].tolist(), detected, strict=True),
    )


def save_annotations(annotations: Annotations, path: Path) -> None:
    with path.with_suffix(".partial").open("wb") as file:
        np.savez_compressed(file, ignore_boxes=annotations.ignore_boxes, **annotations.people)  # type: ignore[arg-type]
    path.with_suffix(".partial").replace(path)


def load_annotations(path: Path) -> Annotations:
    with np.load(path) as arrays:
        people = dict(arrays)
    ignore_boxes = people.pop("ignore_boxes")
    return Annotations(people, ignore_boxes, is_complete=True)
