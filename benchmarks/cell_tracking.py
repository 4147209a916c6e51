"""The tracker on real video, as the cell uses it: behind a robot, and in 3D.

Run `python -m benchmarks.cell_tracking` from the repository.
"""

import json
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.scenes import create_argument_parser
from puppet_pose import Camera, Config, Tracker
from puppet_pose.arrays import Flags, Image
from puppet_pose.evaluation.clips import Clip, load_clip, load_clips
from puppet_pose.evaluation.metrics import THRESHOLD, compute_percentage
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.evaluation.variations import loop_clip
from puppet_pose.image.depth import convert_to_meters
from puppet_pose.image.frame import Frame
from puppet_pose.lifting.anthropometry import TORSO_LENGTH
from puppet_pose.skeleton import KEYPOINT_NAMES, WRISTS, Joint
from puppet_pose.workcell.camera_geometry import CameraGeometry
from puppet_pose.workcell.camera_mount import parse_camera_pose
from puppet_pose.workcell.robot_mask import compute_robot_mask
from puppet_pose.workcell.robot_model import RobotModel, RobotSettings
from puppet_pose.workcell.simulation.iiwa import compute_link_poses, create_robot_solid
from puppet_pose.workcell.simulation.renderer import Renderer
from puppet_pose.workcell.simulation.solids import Room

CONFIG = Config(max_people=4, body="full")
_PERSON_RANGE = 3.0
_CAMERA_POSE = f"2.6 0 1.45 0 0 {math.pi}"
"""At the height of the person's neck. The robot is 0.4 m in front of the person."""
_MAX_LEAN, _REST_TIME, _RECOVERY_TIME = 0.8, 0.5, 0.3
_KINECT = Camera(np.array([[525.0, 0, 320], [0, 525, 240], [0, 0, 1]]))
_KINECT_TORSO = np.s_[300:400, 290:370]


def draw_sweeping_robot(clip: Clip, images: list[Image]) -> Iterator[tuple[Image, Flags, Flags]]:
    """Yield each image with an arm that sweeps across it, the arm's pixels and its robot mask."""
    size = images[0].shape[1], images[0].shape[0]
    focal_length = np.median(clip.torso_lengths) * _PERSON_RANGE / TORSO_LENGTH
    neck_x, neck_y = np.median(clip.labels[:, Joint.NECK], axis=0)
    matrix = np.array([[focal_length, 0, neck_x], [0, focal_length, neck_y], [0, 0, 1]])
    geometry = CameraGeometry(Camera(matrix), size, parse_camera_pose(_CAMERA_POSE))
    renderer = Renderer(Room(), matrix, size, geometry.cell_from_camera)
    empty_depth = renderer.render_images((), ()).depth
    model = RobotModel.from_settings(RobotSettings(robot="lbr"))
    sweep_times = (_REST_TIME, len(images) / clip.fps - _REST_TIME)
    for index, image in enumerate(images):
        lean = np.interp(index / clip.fps, sweep_times, (-_MAX_LEAN, _MAX_LEAN))
        link_poses = compute_link_poses(np.array([math.pi / 2, lean, 0, -0.3 * lean, 0, 0, 0]))
        color, depth, _ = renderer.render_images((), [create_robot_solid(link_poses)])
        is_robot = depth != empty_depth
        mask = compute_robot_mask(model.compute_capsules(link_poses), geometry)
        yield np.where(is_robot[..., None], color, image), is_robot, mask


def measure_robot_occlusion(data_directory: Path) -> Table:
    """Each clip plays forward and backward, which leaves time for one sweep."""
    flagged, recovered, robot_track_count = [], [], 0
    for clip in load_clips(data_directory / "clips" / "clean"):
        clip, images = loop_clip(clip, clip.read_images(), frame_count=2 * len(clip.labels) - 2)
        tracker, torso_length = Tracker(CONFIG), np.median(clip.torso_lengths)
        known_ids: set[int] = set()
        is_masked, is_correct = np.zeros((2, len(clip.labels), 2), bool)
        for index, (image, is_robot, mask) in enumerate(draw_sweeping_robot(clip, list(images))):
            poses = tracker.update(image, index / clip.fps, mask=mask)
            robot_frame, neck = Frame(image, mask=is_robot), clip.labels[index, Joint.NECK]
            new_necks = [pose.keypoints[Joint.NECK] for pose in poses if pose.id not in known_ids]
            robot_track_count += int(robot_frame.is_masked(np.reshape(new_necks, (-1, 2))).sum())
            known_ids |= {pose.id for pose in poses}
            # Some clips show a second person, who has no labels.
            poses = [
                p for p in poses if math.dist(p.keypoints[Joint.NECK], neck) < torso_length / 2
            ]
            wrists = clip.labels[index, WRISTS]
            is_masked[index] = Frame(image, mask=mask).is_masked(wrists)
            is_occluded = poses[0].occluded[WRISTS] if poses else np.zeros(2, bool)
            flagged.append(is_occluded[robot_frame.is_masked(wrists)])
            if poses:
                errors = np.linalg.norm(poses[0].keypoints[WRISTS] - wrists, axis=1)
                is_correct[index] = (errors < THRESHOLD * torso_length) & ~is_occluded
        for index, side in np.argwhere(is_masked[:-1] & ~is_masked[1:]).tolist():
            window = slice(index + 1, index + 2 + round(_RECOVERY_TIME * clip.fps))
            if not is_masked[window, side].any() and clip.is_in_image[window, WRISTS[side]].all():
                recovered.append(is_correct[window, side].any())
    rows: list[list[Cell]] = [
        ["Covered wrists", sum(map(len, flagged))],
        ["Of those, flagged as occluded, %", compute_percentage(flagged)],
        ["Uncovered wrists", len(recovered)],
        [f"Of those, correct within {_RECOVERY_TIME} s, %", compute_percentage([recovered])],
        ["Tracks that start on the robot", robot_track_count],
    ]
    return Table("A robot in front of the person", ["Quantity", "Value"], rows)


def measure_positions(data_directory: Path) -> Table:
    """With depth, the reference is the chest's surface. Without, it is motion capture."""
    tracker, neck_errors = Tracker(CONFIG), []
    for index, path in enumerate(sorted((data_directory / "scenes/turning_rgbd").glob("*.jpg"))):
        image = np.asarray(cv2.imread(str(path)))
        depth_path = path.with_name(f"{path.stem}_depth.png")
        depth = np.asarray(cv2.imread(str(depth_path), cv2.IMREAD_UNCHANGED))
        poses = tracker.update(image, index / 10, depth=depth, camera=_KINECT)
        if poses and (body := poses[0].body3d):
            torso_depth = np.nanmedian(convert_to_meters(depth[_KINECT_TORSO]))
            neck_errors.append(abs(body.positions[Joint.NECK, 2] - torso_depth))

    path = data_directory / "clips/long/posing.json"
    clip, labels = load_clip(path), json.loads(path.read_bytes())
    camera = Camera(np.array(labels["K"]), np.array(labels["distortion"]))
    columns = [labels["joints"].index(KEYPOINT_NAMES[joint]) for joint in WRISTS]
    true_wrists = np.array(labels["millimetres"])[:, columns] / 1000
    tracker, wrist_errors, uncertainties = Tracker(CONFIG), [], []
    for image, stamp, wrists in zip(clip.read_images(), clip.stamps, true_wrists, strict=True):
        poses = tracker.update(image, stamp, camera=camera)
        if poses and (body := poses[0].body3d):
            wrist_errors.append(np.linalg.norm(body.positions[WRISTS] - wrists, axis=1))
            uncertainties.append(body.uncertainty[WRISTS])
    is_bounded = np.less_equal(wrist_errors, uncertainties)
    rows: list[list[Cell]] = [
        ["With depth: neck to torso surface, median, cm", 100 * float(np.median(neck_errors))],
        ["With depth: neck to torso surface, maximum, cm", 100 * float(max(neck_errors))],
        ["Without depth: range, m", float(np.median(true_wrists[..., 2]))],
        ["Without depth: wrist error, median, cm", 100 * float(np.median(wrist_errors))],
        ["Without depth: stated uncertainty, median, cm", 100 * float(np.median(uncertainties))],
        ["Without depth: wrists inside it, %", compute_percentage([is_bounded])],
    ]
    return Table("Positions in 3D", ["Quantity", "Value"], rows)


def main() -> None:
    data_directory = create_argument_parser(__doc__).parse_args().data
    for measure in (measure_positions, measure_robot_occlusion):
        print(measure(data_directory).format_markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
