"""The images and annotations as tensors, with the sampling weights of each."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from puppet_pose.arrays import Floats
from puppet_pose.training.networks.annotations import Annotations
from puppet_pose.training.networks.image_store import ImageStore, make_transforms
from puppet_pose.training.networks.source_image import SourceImage
from puppet_pose.training.networks.tensors import (
    Batch,
    sample_angles,
    sample_indices,
    sample_uniform,
    to_tensor,
)

_MAX_ROWS_PER_IMAGE = 32
_SHARP_TORSO = 32.0
"""A person with a shorter torso, in stored pixels, is sampled less often."""


def _group_rows(image_indices: Floats, rows: Floats, image_count: int) -> tuple[Tensor, Tensor]:
    """Return `rows` as `(images, _MAX_ROWS_PER_IMAGE, 4)` padded with 0, and the row counts."""
    table, counts = np.zeros((image_count, _MAX_ROWS_PER_IMAGE, 4)), np.zeros(image_count, int)
    for index, row in zip(image_indices.astype(int), rows, strict=True):
        if counts[index] < _MAX_ROWS_PER_IMAGE:
            table[index, counts[index]] = row
        counts[index] += 1
    return to_tensor(table), to_tensor(counts)


class TrainingSet:
    """Held-out images have the sampling weight 0."""

    def __init__(
        self, sources: Sequence[SourceImage], store: ImageStore, annotations: Annotations
    ) -> None:
        self.sources, self.store = sources, store
        people, boxes = annotations.people, annotations.ignore_boxes
        self.people = {key: to_tensor(values) for key, values in people.items()}
        self.people["image_index"] = self.people["image_index"].long()
        bodies = np.column_stack([people["neck"], people["torso"], people["roll"]])
        self.bodies, body_counts = _group_rows(people["image_index"], bodies, len(sources))
        """Each image's rows of neck x, neck y, torso and roll."""
        self.ignore_boxes, box_counts = _group_rows(boxes[:, 0], boxes[:, 1:], len(sources))
        is_complete = self.get_set_values("is_complete").bool() | annotations.is_complete
        self.is_complete = is_complete & (body_counts.maximum(box_counts) <= _MAX_ROWS_PER_IMAGE)
        """Whether each image is background outside its bodies and ignore boxes."""
        self.is_held_out = to_tensor([source.is_held_out for source in sources]).bool()
        is_usable = ~self.is_held_out & (self.is_complete | (body_counts > 0))
        self.scene_weights = self.get_set_values("scene_weight") * is_usable
        is_background = (self.get_set_values("person_weight") == 0) & (body_counts == 0)
        self.empty_scene_weights = self.scene_weights * is_background

    def get_set_values(self, name: str) -> Tensor:
        """Return the field `name` of each image's `ImageSet`."""
        return to_tensor([getattr(source.image_set, name) for source in self.sources])

    def get_people(self, indices: Tensor) -> Batch:
        return {key: values[indices] for key, values in self.people.items()}

    def compute_person_weights(self, name: str) -> Tensor:
        """Return each person's sampling weight, from the field `name` of their `ImageSet`."""
        indices = self.people["image_index"]
        sharpness = self.people["torso"] * self.store.scales[indices] / _SHARP_TORSO
        set_weights = self.get_set_values(name) * ~self.is_held_out
        return set_weights[indices] * sharpness.clamp(0.05, 1) ** 1.5

    def sample_textures(self, weights: Tensor, count: int, size: tuple[int, int]) -> Tensor:
        """Return crops at a random position, scale and angle from images drawn by `weights`."""
        indices = sample_indices(weights, count)
        sizes = self.store.sizes[indices]
        transforms = make_transforms(
            sizes * sample_uniform(0.3, 0.7, count, 2),
            (size[0] / 2, size[1] / 2),
            sizes.amin(1) / max(size) * sample_uniform(0.15, 0.8, count),
            sample_angles(count),
        )
        return self.store.crop_images(indices, transforms, size)[0]

    def is_in_ignore_box(self, indices: Tensor, points: Tensor, min_side: Tensor | float) -> Tensor:
        """Return whether `points` `(batch, points, 2)` lie in a box longer than `min_side`."""
        starts, ends = self.ignore_boxes[indices, None].split(2, -1)
        is_inside = ((points[:, :, None] > starts) & (points[:, :, None] < ends)).all(-1)
        return torch.any(is_inside & ((ends - starts).amax(-1) > min_side), -1)
