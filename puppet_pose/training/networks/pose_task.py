"""Batches, losses and validation of the pose network."""

import math

import torch
from torch import Tensor, nn

from puppet_pose.training.networks.body_geometry import ARMS, WRISTS
from puppet_pose.training.networks.image_store import make_transforms, to_crop_points
from puppet_pose.training.networks.losses import (
    compute_binary_loss,
    compute_heatmap_loss,
    compute_yaw_loss,
    decode_heatmaps,
    decode_yaw,
)
from puppet_pose.training.networks.model import ATTRIBUTE_SIZES, POSE_STRIDE, POSE_TORSO
from puppet_pose.training.networks.person_crops import render_people, sample_stretches
from puppet_pose.training.networks.search_task import find_necks
from puppet_pose.training.networks.tensors import (
    DEVICE,
    IS_GPU,
    Batch,
    disable_gradients,
    get_constant,
    sample_angles,
    sample_flags,
    sample_indices,
    sample_normal,
    sample_uniform,
    to_direction,
    to_tensor,
)
from puppet_pose.training.networks.training_set import TrainingSet

_CROP_SIZES = ((160, 160), (160, 224), (128, 128), (160, 160), (160, 160))
"""The width and height in consecutive steps. The framing scales with the width."""
_CROP_WIDTH, _NECK_ROW = 160, 62.0
_CELL_CENTER = (POSE_STRIDE - 1) / 2
_NEGATIVE_FRACTION = 0.125
_HIDDEN_LABEL_WEIGHT = 0.3
"""The loss weight of a joint that is labelled as hidden; COCO also omits many visible ones."""
_MAX_JOINT_ERROR = 0.2
"""Torso lengths."""


def _get_framing(width: int) -> tuple[tuple[float, float], float]:
    """Return the neck's position and the torso length in a crop of `width` pixels."""
    scale = width / _CROP_WIDTH
    return ((width - 1) / 2, (_NECK_ROW + 0.5) * scale - 0.5), POSE_TORSO * scale


def _unflatten_heatmaps(heatmaps: Tensor, images: Tensor) -> Tensor:
    return heatmaps.unflatten(2, (-1, images.shape[3] // POSE_STRIDE))


def mine_negatives(data: TrainingSet, search_network: nn.Module, max_image_count: int) -> Tensor:
    """Return crops of nobody, as rows of image index, neck x, neck y, torso and roll.

    They are the false positives of `search_network` and random positions.
    """
    weights = data.scene_weights * data.is_complete
    images = torch.multinomial(weights, min(max_image_count, int(weights.count_nonzero())))
    indices = sample_indices(weights, 4 * len(images))
    sizes, count = data.store.sizes[indices], len(indices)
    torsos = sizes.amin(1) * sample_uniform(-2.6, -0.4, count).exp()
    rolls = sample_angles(count) * sample_flags(0.3, count)
    necks = sizes * sample_uniform(0.03, 0.97, count, 2)
    rows = torch.cat(
        [torch.column_stack([indices, necks, torsos, rolls])]
        + [find_necks(search_network, data, images, 0.12, angle)[:, :5] for angle in (0, math.pi)]
    )
    indices, necks, torsos = rows[:, 0].long(), rows[:, None, 1:3], rows[:, 3:4]
    bodies = data.bodies[indices]
    is_near = (bodies[..., :2] - necks).norm(dim=-1) < torsos.maximum(0.7 * bodies[..., 2])
    has_similar_size = (bodies[..., 2] / torsos).log().abs() < math.log(2.5)
    is_ignored = data.is_in_ignore_box(indices, necks, 0.8 * torsos[..., None])[:, 0]
    return rows[~(is_near & has_similar_size).any(1) & ~is_ignored]


class PoseTask:
    """Crops framed on a neck with the errors of a tracker, and crops of nobody."""

    size_count = len(set(_CROP_SIZES))

    def __init__(self, data: TrainingSet, batch_size: int, negatives: Tensor) -> None:
        self._data, self._batch_size, self._negatives = data, batch_size, negatives
        self._positive_count = batch_size - math.ceil(_NEGATIVE_FRACTION * batch_size)
        self._person_weights = data.compute_person_weights("person_weight")
        self._negative_weights = torch.full((len(negatives),), 0.1, device=DEVICE)

    def _sample_people(self) -> tuple[Batch, Tensor]:
        """Return people, of whom the last are moved onto negatives, and those negatives' indices.

        The negatives so get the same synthetic equipment, which must not identify a person.
        """
        people = self._data.get_people(sample_indices(self._person_weights, self._batch_size))
        last = slice(self._positive_count, None)
        indices = sample_indices(self._negative_weights, self._batch_size - self._positive_count)
        image_indices, necks, torsos, rolls = self._negatives[indices].split([1, 2, 1, 1], 1)
        offsets = torch.view_as_complex(people["points"][last] - people["neck"][last, None])
        offsets = offsets * torch.polar(
            torsos / people["torso"][last, None], rolls - people["roll"][last, None]
        )
        people["points"][last] = necks[:, None] + torch.view_as_real(offsets)
        people["image_index"][last], people["neck"][last] = image_indices[:, 0].long(), necks
        people["torso"][last], people["roll"][last] = torsos[:, 0], rolls[:, 0]
        return people, indices

    def make_batch(self, step_index: int) -> Batch:
        count, size = self._batch_size, _CROP_SIZES[step_index % len(_CROP_SIZES)]
        anchor, crop_torso = _get_framing(size[0])
        people, negative_indices = self._sample_people()
        spreads = torch.where(sample_flags(0.18, count), 2.0, 1.0)
        torsos = crop_torso * (sample_normal(0.15, count) * spreads).clamp(-0.65, 0.65).exp()
        shifts = (sample_normal(0.12, count, 2) * spreads[:, None]).clamp(-0.6, 0.6)
        leans = people["roll"].clamp(-0.9, 0.9) * sample_uniform(-0.6, 1, count).clamp(min=0)
        angles = people["roll"] - leans + sample_normal(0.18, count) * spreads
        angles += sample_angles(count) * sample_flags(0.02, count)
        # A camera above the person shortens the body and magnifies the head.
        elevations = sample_flags(0.15, count) * sample_uniform(0, 1, count)
        stretches = sample_stretches(count)
        stretches[:, 1] *= 1 + 0.35 * elevations
        transforms = make_transforms(
            people["neck"] + shifts * people["torso"][:, None],
            anchor,
            people["torso"] / torsos,
            angles,
            stretches,
            -0.12 * elevations / crop_torso,
        )
        batch = render_people(self._data, people, transforms, stretches[:, 0] < 0, size)
        is_person = (torch.arange(count, device=DEVICE) < self._positive_count).float()
        is_hidden = batch["is_covered"][:, get_constant(0, 5, 6)].all(1) & (is_person > 0)
        return batch | {
            "person": torch.where(is_hidden, torch.nan, is_person),
            "log_scale": (torsos / POSE_TORSO).log(),
            "negative_indices": negative_indices,
        }

    def compute_losses(self, outputs: tuple[Tensor, Tensor], batch: Batch) -> Batch:
        first, last = slice(self._positive_count), slice(self._positive_count, None)
        person, log_scale, in_view, visible, yaw = outputs[1].float().split(ATTRIBUTE_SIZES, 1)
        # A negative is drawn again in proportion to its latest error.
        errors = person[last, 0].detach().sigmoid()
        self._negative_weights[batch["negative_indices"]] = errors.clamp(0.01, 0.5)
        heatmaps = _unflatten_heatmaps(outputs[0][first], batch["images"])
        cells = (batch["points"][first] - _CELL_CENTER) / POSE_STRIDE
        joint_weights = get_constant(*[0.6] * 5, 1.0, 1.0, 1.3, 1.3, 1.7, 1.7, *[0.8] * 6)
        weights = batch["weights"][first] * joint_weights
        is_visible = batch["visible"][first]
        is_certain = (is_visible > 0.5) | batch["is_covered"][first]
        visibility_weights = torch.where(is_certain, 1.0, _HIDDEN_LABEL_WEIGHT)
        return {
            "heatmaps": compute_heatmap_loss(heatmaps, cells, weights, 0.9),
            "person": 0.6 * compute_binary_loss(person[:, 0], batch["person"]),
            "scale": 0.5 * (log_scale[first, 0] - batch["log_scale"][first]).abs().mean(),
            "in_view": 0.5 * compute_binary_loss(in_view[first], batch["in_view"][first]),
            "visible": compute_binary_loss(visible[first], is_visible, visibility_weights),
            "yaw": 0.3 * compute_yaw_loss(yaw[first], batch["yaw"][first]),
        }

    @disable_gradients
    def validate_network(self, network: nn.Module) -> dict[str, float]:
        """Return the accuracy on held-out people, in crops that are framed by their labels."""
        data, scores = self._data, {}
        anchor, crop_torso = _get_framing(_CROP_WIDTH)
        for name in ("scenes", "clips", "presenters"):
            is_used = to_tensor([source.set_name == name for source in data.sources]).bool()
            is_used = (is_used & data.is_held_out)[data.people["image_index"]]
            people = data.get_people(is_used & (data.people["torso"] > 25))
            if not len(people["torso"]):
                continue
            pixel_sizes = people["torso"] / crop_torso
            transforms = make_transforms(people["neck"], anchor, pixel_sizes, people["roll"])
            with torch.compiler.set_stance("force_eager"):
                images, is_inside = data.store.crop_images(
                    people["image_index"], transforms, _CROP_SIZES[0]
                )
            outputs = map(network.eval(), (images * is_inside).split(256 if IS_GPU else 8))
            heatmaps, attributes = map(torch.cat, zip(*outputs, strict=True))
            cells = decode_heatmaps(_unflatten_heatmaps(heatmaps, images), radius=2)[0]
            errors = (
                cells * POSE_STRIDE + _CELL_CENTER - to_crop_points(transforms, people["points"])
            )
            is_right = (errors.norm(dim=-1) < _MAX_JOINT_ERROR * crop_torso).float()
            is_right[people["weights"] == 0] = torch.nan
            scores[f"{name}_arms"] = float(is_right[:, ARMS].nanmean())
            scores[f"{name}_wrists"] = float(is_right[:, WRISTS].nanmean())
            if not people["yaw"].isnan().all():
                yaws = decode_yaw(attributes.split(ATTRIBUTE_SIZES, 1)[-1])[0]
                cosines = (to_direction(yaws) * to_direction(people["yaw"])).sum(-1)
                scores[f"{name}_yaw_error"] = float(cosines.clamp(-1, 1).acos().nanmean().rad2deg())
        return scores
