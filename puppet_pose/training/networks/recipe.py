"""Trains the search and pose networks, starting from the shipped ones."""

import shutil
import sys
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from puppet_pose.errors import InputError
from puppet_pose.models import loader
from puppet_pose.training.networks.annotations import Annotations, collect_annotations
from puppet_pose.training.networks.export import export_network, import_weights
from puppet_pose.training.networks.image_store import ImageStore
from puppet_pose.training.networks.model import PoseNetwork, SearchNetwork
from puppet_pose.training.networks.pose_task import PoseTask, mine_negatives
from puppet_pose.training.networks.search_task import SearchTask
from puppet_pose.training.networks.source_image import SourceImage
from puppet_pose.training.networks.sources import read_sources
from puppet_pose.training.networks.teacher import Teacher, TeacherTask
from puppet_pose.training.networks.teacher_labels import (
    detect_people,
    label_people,
    load_annotations,
    save_annotations,
)
from puppet_pose.training.networks.tensors import DEVICE, IS_GPU
from puppet_pose.training.networks.trainer import Duration, Task, Trainer
from puppet_pose.training.networks.training_set import TrainingSet

_TEACHER_ENCODER, _PERSON_DETECTOR = "facebook/dinov2-base", "facebook/detr-resnet-50"
BATCH_SIZES = {"teacher": 128, "search": 128, "pose": 384} if IS_GPU else {"search": 16, "pose": 16}
STEP_COUNTS = (
    {"teacher": 3000, "search": 15000, "pose": 20000} if IS_GPU else {"search": 2000, "pose": 4000}
)
_MINED_IMAGE_COUNT = 16000 if IS_GPU else 1000
_GPU_RATE, _CPU_RATE = 1.3e-3, 5e-5


def _get_learning_rate(parameter_name: str) -> float:
    if IS_GPU:
        return _GPU_RATE
    # On a CPU, the backward pass through the high-resolution layers takes most of the time.
    return 0.0 if parameter_name.startswith(("backbone.stem", "backbone.stages.0")) else _CPU_RATE


def _compute_fingerprint(sources: Sequence[SourceImage], seed: int) -> str:
    """Return a checksum that changes with the images' names, their labels and `seed`."""
    checksum = zlib.crc32(str(seed).encode())
    for source in sources:
        name = f"{source.set_name}/{source.name} {source.size}".encode()
        labels = source.keypoints.tobytes() + source.ignore_boxes.tobytes()
        checksum = zlib.crc32(name + labels, checksum)
    return f"{checksum:08x}"


class _TrainingRun:
    def __init__(self, checkpoint_directory: Path, minutes: float | None) -> None:
        self._directory, self._minutes = checkpoint_directory, minutes

    def _train_network(self, name: str, trainer: Trainer, task: Task) -> None:
        print(f"Training the {name} network on the {DEVICE} device.", file=sys.stderr, flush=True)
        duration = Duration(STEP_COUNTS[name])
        if self._minutes is not None:
            duration = Duration(sys.maxsize, 60 * self._minutes)
        trainer.train_network(task, duration, self._directory / f"{name}.pt")

    def complete_annotations(self, data: TrainingSet, annotations: Annotations) -> Annotations:
        """Train the teacher on `annotations`, and return them with its labels added."""
        path = self._directory / "annotations.npz"
        if not path.exists():
            from transformers import DetrForObjectDetection, Dinov2Model

            detector = DetrForObjectDetection.from_pretrained(_PERSON_DETECTOR)
            teacher = Teacher(Dinov2Model.from_pretrained(_TEACHER_ENCODER, drop_path_rate=0.1))
            task = TeacherTask(data, BATCH_SIZES["teacher"])
            self._train_network("teacher", Trainer(teacher, teacher.get_learning_rate), task)
            detections = detect_people(detector, data.store)
            save_annotations(label_people(teacher, data, annotations, detections), path)
        return load_annotations(path)

    def continue_training(self, name: str, network: nn.Module, task: Task) -> None:
        """Load the shipped model `name` into `network`, and train it."""
        trainer = Trainer(network, _get_learning_rate)
        images = torch.cat([task.make_batch(0)["images"] for _ in range(1 if IS_GPU else 4)])
        import_weights(network, (loader.MODEL_DIRECTORY / f"{name}.tflite").read_bytes(), images)
        if IS_GPU:
            network.compile(dynamic=False)
        self._train_network(name, trainer, task)


def train_networks(
    data_directory: Path, output_directory: Path, rng: np.random.Generator, minutes: float | None
) -> dict[str, bytes]:
    """Return the contents of `search.tflite` and `pose.tflite`, by file name.

    Each network trains for `minutes`, or by default for its `STEP_COUNTS`. Checkpoints stay in
    `output_directory` until the end, so a call with the same data and seed resumes from them.
    """
    sources = read_sources(data_directory)
    annotations = collect_annotations(sources)
    training_sources = [source for source in sources if not source.is_held_out]
    person_count = sum(len(source.keypoints) for source in training_sources)
    background_count = sum(source.set_name == "backgrounds" for source in training_sources)
    if not (annotations.people and person_count and background_count):
        raise InputError(
            f"The networks need labelled people and backgrounds, but {data_directory} has "
            f"{person_count} people and {background_count} backgrounds for training. "
            "See docs/training.md for the layout."
        )
    seed = int(rng.integers(2**31))
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    checkpoint_directory = output_directory / f"checkpoints-{_compute_fingerprint(sources, seed)}"
    run = _TrainingRun(checkpoint_directory, minutes)
    data = TrainingSet(sources, ImageStore(sources), annotations)
    if "teacher" in BATCH_SIZES:
        data = TrainingSet(sources, data.store, run.complete_annotations(data, annotations))

    search, pose = SearchNetwork(), PoseNetwork()
    run.continue_training("search", search, SearchTask(data, BATCH_SIZES["search"]))
    negatives = mine_negatives(data, search, _MINED_IMAGE_COUNT)
    run.continue_training("pose", pose, PoseTask(data, BATCH_SIZES["pose"], negatives))
    files = {
        "search.tflite": export_network(search.cpu(), (320, 192), ["cells"]),
        "pose.tflite": export_network(pose.cpu(), (160, 160), ["heatmaps", "attributes"]),
    }
    shutil.rmtree(checkpoint_directory)
    return files
