from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.workcell.scene_file import Scene, load_scenes, save_scenes
from puppet_pose.workcell.separation_result import Reason
from puppet_pose.workcell.simulation.actor import Actor
from puppet_pose.workcell.simulation.scenario import Fault, FaultKind
from puppet_pose.workcell.simulation.sensor import CameraSpec

SCENE = Scene(
    np.full((3, 4), 2, np.float32), np.ones((3, 4), bool), np.eye(4), np.eye(3), 0.002, 0.001
)


def test_saving_one_camera_keeps_the_others(tmp_path):
    path = tmp_path / "new" / "scene"

    save_scenes(path, {"left": SCENE})
    save_scenes(path, {"right": SCENE})

    scenes = load_scenes(path)
    assert sorted(scenes) == ["left", "right"]
    assert (scenes["left"].depths == 2).all() and scenes["left"].noise == 0.002
    assert list(path.parent.iterdir()) == [path]


def test_scene_in_format_of_first_release_detects_person(run_cell):
    """That release stored four arrays, on a grid of 128 by 96 samples."""
    scene = run_cell(0.1, cameras={"": CameraSpec(size=(128, 96))}).monitor.channels[""].scene
    camera = CameraSpec(size=(640, 480))

    def store_scene(monitor, _):
        matrix = camera.create_geometry().camera.matrix
        arrays = {"metres": scene.depths.astype(float), "steady": scene.is_steady, "matrix": matrix}
        np.savez(monitor.settings.scene_file, placement=scene.cell_from_camera, **arrays)

    faults = [Fault(FaultKind.MONITOR_RESTART, 0.3)]
    person = Actor((0.0, -1.0), 2.0).wait(9)
    run = run_cell(2.3, person, cameras={"": camera}, faults=faults, actions={0.1: store_scene})

    assert run.monitor.channels[""].rays.shape == (96, 128)
    assert run.get_result(1.9).speed_scale > 0
    run.assert_stopped_during_intrusions()


@pytest.mark.parametrize("kind", ["yaml", "other_arrays", "truncated"])
def test_file_that_is_not_a_scene_is_never_overwritten(run_cell, tmp_path, kind):
    path = tmp_path / "my_cell.npz"
    if kind == "yaml":
        path.write_text("/**:\n  ros__parameters:\n    stopping_time: 0.9\n")
    else:
        np.savez(path, weights=np.ones(3))
        path.write_bytes(path.read_bytes()[: -40 if kind == "truncated" else None])
    content = path.read_bytes()

    run = run_cell(0.2, settings={"scene_file": str(path)})

    assert path.name in run.simulation.learning_error
    assert run.result.reason == Reason.NO_SCENE and path.name in run.result.detail
    with pytest.raises(InputError):
        save_scenes(path, {"": SCENE})
    assert path.read_bytes() == content


def test_failed_save_keeps_scene_in_use(run_cell, tmp_path):
    (tmp_path / "file").touch()

    run = run_cell(1, settings={"scene_file": str(tmp_path / "file" / "scene.npz")})

    run.assert_running_from(0.5)
    assert "Cannot write scene_file" in run.monitor.scene_warning


def test_scene_of_other_camera_pose_is_not_used(run_cell):
    def store_moved_scene(monitor, _):
        scene = monitor.channels[""].scene
        moved = replace(scene, cell_from_camera=scene.cell_from_camera + 0.02)
        save_scenes(Path(monitor.settings.scene_file), {"": moved})

    faults = [Fault(FaultKind.MONITOR_RESTART, 0.3)]
    run = run_cell(1, faults=faults, actions={0.1: store_moved_scene})

    assert run.result.reason == Reason.NO_SCENE and "differs" in run.result.detail
