import shutil
from types import SimpleNamespace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from puppet_pose.errors import InputError  # noqa: E402
from puppet_pose.models import loader  # noqa: E402
from puppet_pose.training import pipeline  # noqa: E402
from puppet_pose.training.networks import recipe, teacher, teacher_labels, trainer  # noqa: E402
from puppet_pose.training.networks.annotations import collect_annotations  # noqa: E402
from puppet_pose.training.networks.litert_graph import read_weights  # noqa: E402
from puppet_pose.training.networks.pose_task import PoseTask  # noqa: E402


@pytest.fixture
def short_recipe(monkeypatch):
    monkeypatch.setattr(recipe, "BATCH_SIZES", {"search": 2, "pose": 2})
    monkeypatch.setattr(recipe, "STEP_COUNTS", {"search": 1, "pose": 3})
    monkeypatch.setattr(recipe, "_MINED_IMAGE_COUNT", 2)


@pytest.mark.usefixtures("short_recipe")
def test_interrupted_training_resumes_and_writes_continued_models(
    data_directory, tmp_path, monkeypatch
):
    output_directory, step_indices = tmp_path / "out", []
    compute_gradients = trainer.Trainer.compute_gradients

    def interrupt_third_step(self, task, step_index):
        if step_index == self.step_index:
            step_indices.append((isinstance(task, PoseTask), step_index))
        if step_indices[-1] == (True, 2) and step_indices.count((True, 2)) == 1:
            raise KeyboardInterrupt
        return compute_gradients(self, task, step_index)

    monkeypatch.setattr(trainer.Trainer, "compute_gradients", interrupt_third_step)
    with pytest.raises(KeyboardInterrupt):
        pipeline.train(data_directory, output_directory, only=[pipeline.NETWORK_STEP])
    interrupted_count = len(step_indices)
    pipeline.train(data_directory, output_directory, only=[pipeline.NETWORK_STEP])

    assert set(step_indices[interrupted_count:]) == {(True, 2)}
    assert {path.name for path in output_directory.iterdir()} == {"pose.tflite", "search.tflite"}
    trained, shipped = (
        read_weights((directory / "pose.tflite").read_bytes())["heatmaps.weight"]
        for directory in (output_directory, loader.MODEL_DIRECTORY)
    )
    assert 0 < np.abs(trained - shipped).max() < 0.01


def test_data_without_backgrounds_raises_input_error(data_directory, tmp_path):
    shutil.rmtree(data_directory / "backgrounds")

    with pytest.raises(InputError, match="0 backgrounds"):
        pipeline.train(data_directory, tmp_path / "out", only=[pipeline.NETWORK_STEP])


class _BoxDetector(torch.nn.Module):
    """Reports one person in the top left quarter of each image, in DETR's format."""

    def forward(self, images, masks):
        return SimpleNamespace(
            logits=images.new_tensor([0, 9.0, 0]).expand(len(images), 1, 3),
            pred_boxes=images.new_tensor([0.25, 0.25, 0.5, 0.5]).expand(len(images), 1, 4),
        )


def test_teacher_learns_and_keeps_coco_labels(training_set, tmp_path):
    transformers = pytest.importorskip("transformers")
    config = transformers.Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=1)
    network = teacher.Teacher(transformers.Dinov2Model(config))
    task, annotations = (
        teacher.TeacherTask(training_set, 2),
        collect_annotations(training_set.sources),
    )
    initial_weights = network.attributes.weight.detach().clone()

    trainer.Trainer(network, network.get_learning_rate).train_network(
        task, trainer.Duration(2), tmp_path / "teacher.pt"
    )
    detections = teacher_labels.detect_people(_BoxDetector(), training_set.store)
    labelled = teacher_labels.label_people(network, training_set, annotations, detections[-1:])
    teacher_labels.save_annotations(labelled, tmp_path / "annotations.npz")
    loaded = teacher_labels.load_annotations(tmp_path / "annotations.npz")

    assert not torch.equal(network.attributes.weight.cpu(), initial_weights)
    assert loaded.people["points"].tolist() == annotations.people["points"].tolist()
    # The untrained teacher is uncertain, so the detection must not become a training target.
    assert loaded.ignore_boxes.tolist() == [[len(training_set.sources) - 1, 0, 0, 32, 32]]
