"""A large pose network on DINOv2 (Oquab et al., 2023), which labels people for the small ones."""

import math
import re

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from puppet_pose.training.networks.annotations import Person
from puppet_pose.training.networks.body_geometry import ARMS, MIRRORED_JOINTS
from puppet_pose.training.networks.image_store import ImageStore, make_transforms, to_image_points
from puppet_pose.training.networks.losses import (
    compute_binary_loss,
    compute_heatmap_loss,
    compute_yaw_loss,
    decode_heatmaps,
    decode_yaw,
)
from puppet_pose.training.networks.model import JOINT_COUNT, YAW_BIN_COUNT
from puppet_pose.training.networks.person_crops import render_people, sample_stretches
from puppet_pose.training.networks.tensors import (
    IS_GPU,
    Batch,
    disable_gradients,
    get_constant,
    sample_angles,
    sample_flags,
    sample_indices,
    sample_normal,
    use_mixed_precision,
)
from puppet_pose.training.networks.training_set import TrainingSet

_SIDE, _PATCH_SIDE = 224, 14
_GRID_SIDE, _STRIDE = _SIDE // _PATCH_SIDE, _PATCH_SIDE / 4
_ANCHOR = ((_SIDE - 1) / 2, (_SIDE - 1) / 2)
_ENCODER_RATE, _RATE_DECAY_PER_LAYER, _DECODER_RATE = 1.6e-4, 0.85, 1e-3
_MIN_YAW_CERTAINTY = 0.75


def normalize_images(images: Tensor) -> Tensor:
    """Apply the ImageNet normalization that DINOv2 and DETR expect."""
    means, deviations = get_constant(0.485, 0.456, 0.406), get_constant(0.229, 0.224, 0.225)
    return (images - means.view(3, 1, 1)) / deviations.view(3, 1, 1)


class Teacher(nn.Module):
    """Returns heatmaps `(batch, 17, 64, 64)`, and the in-view, visibility and yaw logits."""

    def __init__(self, encoder: nn.Module) -> None:
        """`encoder` is a `transformers.Dinov2Model`."""
        super().__init__()
        self.encoder, width = encoder, encoder.config.hidden_size
        # Resize the position embeddings once. The encoder would do so in each step.
        first, grid = encoder.embeddings.position_embeddings.data.tensor_split([1], 1)
        grid = grid.transpose(1, 2).unflatten(2, (math.isqrt(grid.shape[1]), -1))
        grid = functional.interpolate(grid, (_GRID_SIDE, _GRID_SIDE), mode="bicubic")
        embeddings = torch.cat([first, grid.flatten(2).transpose(1, 2)], 1)
        encoder.embeddings.position_embeddings = nn.Parameter(embeddings)
        self.decoder = nn.Sequential(
            *(nn.ConvTranspose2d(width, 256, 4, 2, 1), nn.BatchNorm2d(256), nn.ReLU()),
            *(nn.ConvTranspose2d(256, 128, 4, 2, 1), nn.BatchNorm2d(128), nn.ReLU()),
            nn.Conv2d(128, JOINT_COUNT, 1),
        )
        self.attributes = nn.Linear(width, 2 * JOINT_COUNT + YAW_BIN_COUNT)

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        tokens = self.encoder(normalize_images(images)).last_hidden_state
        logits = self.decoder(tokens[:, 1:].transpose(1, 2).unflatten(2, (_GRID_SIDE, -1)))
        heatmaps = logits.float().flatten(2).softmax(-1).view(logits.shape)
        return heatmaps, *self.attributes(tokens[:, 0]).float().split(JOINT_COUNT, 1)

    def get_learning_rate(self, parameter_name: str) -> float:
        """Return a rate that decays from the encoder's last layer to its embeddings."""
        if not parameter_name.startswith("encoder."):
            return _DECODER_RATE
        layer_count = self.encoder.config.num_hidden_layers
        match = re.search(r"\.(\d+)\.", parameter_name)
        layer = int(match[1]) if match else -1 if "embeddings" in parameter_name else layer_count
        return float(_ENCODER_RATE * _RATE_DECAY_PER_LAYER ** (layer_count - layer))


def _frame_boxes(boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the centers and pixel sizes of the crops that contain `boxes`."""
    starts, ends = boxes.split(2, 1)
    return (starts + ends) / 2, (1.15 / _SIDE * (ends - starts).amax(1)).clamp(min=0.02)


class TeacherTask:
    """Crops framed on a labelled person's box, or on their upper body."""

    size_count = 1

    def __init__(self, data: TrainingSet, batch_size: int) -> None:
        self._data, self._batch_size = data, batch_size
        self._person_weights = data.compute_person_weights("teacher_weight")

    def make_batch(self, step_index: int) -> Batch:
        count = self._batch_size
        people = self._data.get_people(sample_indices(self._person_weights, count))
        centers, pixel_sizes = _frame_boxes(people["box"])
        close_sizes = 2.3 * people["torso"] / _SIDE
        is_close = sample_flags(0.25, count) & (close_sizes < pixel_sizes)
        centers = centers.lerp(people["neck"], 0.7 * is_close[:, None])
        pixel_sizes = torch.where(is_close, close_sizes, pixel_sizes)
        pixel_sizes = pixel_sizes * sample_normal(0.16, count).exp()
        centers = centers + sample_normal(8, count, 2) * pixel_sizes[:, None]
        angles = sample_normal(0.35, count) * sample_flags(0.6, count)
        angles += sample_angles(count) * sample_flags(0.03, count)
        stretches = sample_stretches(count)
        transforms = make_transforms(centers, _ANCHOR, pixel_sizes, angles, stretches)
        return render_people(self._data, people, transforms, stretches[:, 0] < 0, (_SIDE, _SIDE))

    def compute_losses(self, outputs: tuple[Tensor, ...], batch: Batch) -> Batch:
        heatmaps, in_view, visible, yaw = outputs
        cells = (batch["points"] + 0.5) / _STRIDE - 0.5
        return {
            "heatmaps": compute_heatmap_loss(heatmaps, cells, batch["weights"], 1.1),
            "in_view": compute_binary_loss(in_view, batch["in_view"]),
            "visible": compute_binary_loss(visible, batch["visible"]),
            "yaw": 0.3 * compute_yaw_loss(yaw, batch["yaw"]),
        }

    def validate_network(self, network: nn.Module) -> dict[str, float]:
        """Return the fraction of held-out COCO arm joints within 0.2 torso lengths."""
        data = self._data
        is_used = (data.is_held_out & data.get_set_values("is_coco").bool())[
            data.people["image_index"]
        ]
        people = data.get_people(is_used & (data.people["torso"] > 25))
        if not len(people["torso"]):
            return {}
        predictions = predict_people(network, data.store, people["image_index"], people["box"])
        offsets = (
            np.array([person.points for person in predictions]) - people["points"].cpu().numpy()
        )
        errors = np.linalg.norm(offsets, axis=2) / people["torso"].cpu().numpy()[:, None]
        is_known = people["weights"].cpu().numpy() > 0
        return {"scenes_arms": float((errors < 0.2)[:, ARMS][is_known[:, ARMS]].mean())}


@disable_gradients
def predict_people(
    teacher: nn.Module, store: ImageStore, image_indices: Tensor, boxes: Tensor
) -> list[Person]:
    """Return the person in each of `boxes`, averaged over the crop and its mirror image."""
    people, batch_size, mirrored = [], 256 if IS_GPU else 2, list(MIRRORED_JOINTS)
    for indices, batch in zip(
        image_indices.split(batch_size), boxes.split(batch_size), strict=True
    ):
        centers, pixel_sizes = _frame_boxes(batch)
        transforms = make_transforms(centers, _ANCHOR, pixel_sizes)
        with torch.compiler.set_stance("force_eager"):
            images, is_inside = store.crop_images(indices, transforms, (_SIDE, _SIDE))
        images = images * is_inside
        with use_mixed_precision():
            plain, flipped = teacher.eval()(images), teacher(images.flip(3))
        cells, mass = decode_heatmaps((plain[0] + flipped[0][:, mirrored].flip(3)) / 2, radius=3)
        points = to_image_points(transforms, (cells + 0.5) * _STRIDE - 0.5)
        in_image = ((points >= 0) & (points < store.sizes[indices, None])).all(-1)
        in_view, visible = (
            ((plain[index] + flipped[index][:, mirrored]) / 2).sigmoid() * in_image
            for index in (1, 2)
        )
        yaws, certainties = decode_yaw((plain[3] + flipped[3].flip(1).roll(1, 1)) / 2)
        fields = {
            "box": batch,
            "points": points,
            "weights": (in_view > 0.4) * ((mass - 0.4) / 0.35).clamp(0, 1),
            "in_view": in_view,
            "visible": visible,
            "yaw": torch.where(certainties > _MIN_YAW_CERTAINTY, yaws, torch.nan),
        }
        arrays = {key: values.cpu().numpy() for key, values in fields.items()}
        people += [
            Person(image_index=index, **{key: values[row] for key, values in arrays.items()})
            for row, index in enumerate(indices.tolist())
        ]
    return people
