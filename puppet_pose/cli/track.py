"""Track people in a video, an image, a directory of images, a ROS bag or a camera."""

import argparse
import itertools
import sys
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

from puppet_pose.arrays import Floats, Points
from puppet_pose.calibration import MAX_FIELD_OF_VIEW, create_camera
from puppet_pose.camera import Camera, create_pinhole_camera
from puppet_pose.cli.options import add_settings_arguments, load_settings, parse_count
from puppet_pose.cli.track_outputs import TrackOutputs
from puppet_pose.errors import InputError
from puppet_pose.files.bags.topics import NO_TOPIC
from puppet_pose.files.calibration_reader import read_calibration
from puppet_pose.files.config_reader import RunSettings
from puppet_pose.files.keypoints_reader import parse_point, read_keypoints
from puppet_pose.files.pose_writer import FrameResult
from puppet_pose.files.provenance import create_provenance, describe_camera
from puppet_pose.files.recorded_frame import RecordedFrame, Recording
from puppet_pose.files.recordings import open_recording
from puppet_pose.image.depth_pairing import DepthUnitCheck
from puppet_pose.image.frame import Frame
from puppet_pose.interaction.gestures import GestureRecognizer
from puppet_pose.progress import show_progress
from puppet_pose.skeleton import KEYPOINT_COUNT
from puppet_pose.tracker import Tracker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a path, or a camera's index such as 0")
    selection = parser.add_argument_group("selection", "By default, the most prominent person.")
    add = selection.add_mutually_exclusive_group().add_argument
    add("--init", type=Path, metavar="FILE", help="the person's keypoints in the first frame")
    add("--person", metavar="X,Y", help="a pixel on the person in the first frame")

    add = parser.add_argument_group("outputs", "--out and --overlay may be repeated.").add_argument
    output: dict[str, Any] = {"type": Path, "action": "append", "default": [], "metavar": "FILE"}
    add("--out", **output, help="poses: .jsonl, .csv, or - for standard output")
    add("--overlay", **output, help="a video with the poses drawn on it")
    add("--show", action="store_true", help="the same in a window; Q closes it")
    add("--outline", action="store_true", help="also draw the puppet's outline")

    add = parser.add_argument_group("reading").add_argument
    add("--frames", type=parse_count, metavar="N", help="stop after this many frames")
    add("--fps", type=float, help="the rate of images, or of a video with wrong times")
    add("--topic", help="a bag's image topic, if it has several cameras")
    add("--depth-topic", metavar="TOPIC", help="its aligned depth, or none (default: automatic)")
    add("--info-topic", metavar="TOPIC", help="its camera_info, or none (default: automatic)")

    lens = parser.add_argument_group("3D", "A bag with camera_info needs neither option.")
    add = lens.add_mutually_exclusive_group().add_argument
    add("--calibration", type=Path, metavar="FILE", help="from ROS, OpenCV or Kalibr")
    add("--fov", type=float, metavar="DEGREES", help="the image's horizontal field of view")
    add_settings_arguments(parser)


def run_command(options: argparse.Namespace) -> None:
    settings = load_settings(options)
    keypoints = read_keypoints(options.init) if options.init else None
    pixel = parse_point("--person", options.person) if options.person else None
    if settings.config.start == "manual" and keypoints is None and pixel is None:
        raise InputError("start is manual, so --init or --person must select a person")
    if options.fov is not None and not 1 <= options.fov <= MAX_FIELD_OF_VIEW:
        raise InputError(
            f"--fov must be from 1 to {MAX_FIELD_OF_VIEW:g} degrees, not {options.fov:g}"
        )
    recording = None
    try:
        with open_recording(
            options.input,
            fps=options.fps,
            topic=options.topic,
            depth_topic=options.depth_topic,
            info_topic=NO_TOPIC if options.calibration or options.fov else options.info_topic,
            settings=settings.inputs,
        ) as recording:
            _TrackingRun(options, settings, recording).track_frames(keypoints, pixel)
    finally:
        for warning in recording.report.format_warnings() if recording else ():
            print(warning, file=sys.stderr)


class _TrackingRun:
    def __init__(
        self, options: argparse.Namespace, settings: RunSettings, recording: Recording
    ) -> None:
        self._options, self._settings, self._recording = options, settings, recording
        self._image_topic = recording.topics.get("image", "")
        self._calibration = None
        if options.calibration:
            self._calibration = read_calibration(options.calibration, self._image_topic)
        self._tracker = Tracker(settings.config)
        self._gesture_recognizer = GestureRecognizer(settings.gestures)
        self._unit_check = DepthUnitCheck()
        self._printed_warnings: set[str] = set()

    def track_frames(self, keypoints: Points | None, pixel: Floats | None) -> None:
        """Track the recording, starting from a person's `keypoints` or `pixel` if one is given."""
        options, recording, tracker = self._options, self._recording, self._tracker
        total = min(filter(None, (recording.frame_count, options.frames)), default=None)
        frames = show_progress(itertools.islice(recording, options.frames), "Tracking", total=total)
        frame_count, posed_count, person_ids, start_time = 0, 0, set[int](), time.monotonic()
        with TrackOutputs(options, recording) as outputs, closing(frames):
            for note in recording.notes:
                print(note, file=sys.stderr)
            for frame in frames:
                if not frame_count:
                    self._select_person(frame, keypoints, pixel)
                result = self._track_frame(frame_count, frame)
                if not frame_count:
                    outputs.open_pose_files(self._create_provenance(frame))
                outputs.write_frame(result, frame.image)
                frame_count, posed_count = frame_count + 1, posed_count + bool(result.poses)
                person_ids.update(pose.id for pose in result.poses)
                if pixel is not None and tracker.selected_id is None and not tracker.selecting:
                    break
                if outputs.viewer and outputs.viewer.is_closed:
                    return
            if pixel is not None and tracker.selected_id is None:
                raise InputError(f"found nobody at {options.person}; try a pixel on their chest")
            print(
                f"Frames: {frame_count}, with a pose: {posed_count}, people: {len(person_ids)}, "
                f"frames a second: {frame_count / (time.monotonic() - start_time):.0f}.",
                file=sys.stderr,
            )
            if not (options.out or options.overlay or options.show):
                print("Nothing was saved; see --out, --overlay and --show.", file=sys.stderr)
            if outputs.viewer and frame_count == 1:
                outputs.viewer.wait_until_closed()

    def _select_person(
        self, frame: RecordedFrame, keypoints: Points | None, pixel: Floats | None
    ) -> None:
        if keypoints is not None:
            keypoint_count = KEYPOINT_COUNT[self._settings.config.body]
            try:
                self._tracker.initialize(frame.image, keypoints[:keypoint_count])
            except InputError as error:
                raise InputError(f"{self._options.init}: {error}") from error
        if pixel is not None:
            if not Frame(frame.image).contains_points(pixel):
                size = "{}x{}".format(*frame.size)
                raise InputError(f"--person {self._options.person} is not in the {size} image")
            self._tracker.select((pixel[0], pixel[1]))

    def _track_frame(self, index: int, frame: RecordedFrame) -> FrameResult:
        camera = self._get_camera(frame)
        poses = self._tracker.update(frame.image, frame.stamp, depth=frame.depth, camera=camera)
        if frame.depth is not None and camera is None:
            self._warn_once("Depth is not used", "3D needs camera_info, --calibration or --fov")
        elif frame.depth is not None and camera is not None:
            self._unit_check.record_poses(poses, frame.depth, camera, frame.size)
            if cause := self._unit_check.error_message:
                self._warn_once("Depth does not fit the people", cause)
        gestures = self._gesture_recognizer.update(poses, frame.stamp) if self._options.out else {}
        return FrameResult(index, frame.stamp, poses, self._tracker.selected_id, gestures)

    def _get_camera(self, frame: RecordedFrame) -> Camera | None:
        if self._options.fov:
            return create_pinhole_camera(*frame.size, self._options.fov)
        if self._calibration is None:
            return frame.camera
        try:
            inputs = self._settings.inputs
            return create_camera(self._calibration, frame.size, inputs, self._image_topic)
        except InputError as error:
            raise InputError(f"{self._options.calibration}: {error}") from error

    def _create_provenance(self, first_frame: RecordedFrame) -> dict[str, Any]:
        options, topics = self._options, self._recording.topics
        calibration = None
        if camera := self._get_camera(first_frame):
            source = f"--fov {options.fov:g}" if options.fov else options.calibration
            source = source or topics.get("camera_info")
            calibration = {"source": str(source)} | describe_camera(camera, first_frame.size)
        return create_provenance(self._settings.config) | {
            "input": options.input,
            "input_settings": asdict(self._settings.inputs),
            "gesture_settings": asdict(self._settings.gestures),
            "topics": dict(topics),
            "calibration": calibration,
        }

    def _warn_once(self, summary: str, cause: str) -> None:
        if summary not in self._printed_warnings:
            self._printed_warnings.add(summary)
            print(f"{summary}: {cause}.", file=sys.stderr)
