"""The cost of each way to use the tracker without ROS, beside decoding or encoding alone."""

import contextlib
import io
import itertools
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np

from benchmarks import scenes
from benchmarks.bag_writer import BagWriter, encode_packets
from puppet_pose.arrays import Image
from puppet_pose.cli.main import main as run_main
from puppet_pose.config import Config
from puppet_pose.evaluation import variations
from puppet_pose.evaluation.clips import Clip
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.files.overlay_writer import OverlayWriter
from puppet_pose.files.recordings import open_recording
from puppet_pose.progress import show_progress
from puppet_pose.skeleton import KEYPOINT_NAMES
from puppet_pose.tracker import Tracker

type Workload = Callable[[], object]

_KEYFRAME_INTERVAL = 30
_START_UP_REPEAT_COUNT = 5


def measure_time(workload: Workload, frame_count: int) -> tuple[float, float]:
    """Return the CPU time and the elapsed time of `workload`, in milliseconds a frame."""
    cpu_start, wall_start = time.process_time(), time.perf_counter()
    workload()
    cpu_time, wall_time = time.process_time() - cpu_start, time.perf_counter() - wall_start
    return 1000 * cpu_time / frame_count, 1000 * wall_time / frame_count


def create_library_workload(
    config: Config, images: Sequence[Image], fps: float
) -> Callable[[], float]:
    """Return a function that tracks decoded frames, and returns their mean number of people."""
    tracker = Tracker(config)
    tracker.update(images[0], 0.0)

    def track_images() -> float:
        tracker.reset()
        poses = (tracker.update(image, index / fps) for index, image in enumerate(images))
        return float(np.mean(list(map(len, poses))))

    return track_images


def decode_with_pyav(video: Path) -> None:
    with av.open(str(video)) as container:
        container.streams.video[0].cctx.thread_count = 1
        for _ in container.decode(video=0):
            pass


def read_frames(source: Path) -> None:
    with open_recording(str(source)) as recording:
        for _ in recording:
            pass


def write_overlay(path: Path, images: Sequence[Image], fps: float) -> None:
    with OverlayWriter(path, fps) as writer:
        for image in images:
            writer.write_frame(image)


def run_command(*arguments: object) -> None:
    output = io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
        status = run_main([str(argument) for argument in arguments])
    if status:
        raise SystemExit(output.getvalue())


def write_inputs(clip: Clip, images: Sequence[Image], directory: Path) -> None:
    """Write the frames as a labelled H.264 video, and as raw, JPEG and H.264 bags."""
    packets = encode_packets(images, "libx264", _KEYFRAME_INTERVAL)
    with (
        av.open(io.BytesIO(b"".join(packets)), "r", "h264") as source,
        av.open(str(directory / "clip.mp4"), "w") as video,
    ):
        stream = video.add_stream_from_template(source.streams.video[0])
        for index, muxed in enumerate(itertools.islice(source.demux(), len(packets))):
            muxed.stream, muxed.time_base = stream, Fraction(1, round(clip.fps))
            muxed.pts = muxed.dts = index
            muxed.duration = 1
            video.mux(muxed)
    labels = {"fps": clip.fps, "joints": KEYPOINT_NAMES, "frames": clip.labels.tolist()}
    (directory / "clip.json").write_text(json.dumps(labels))
    with (
        BagWriter(directory / "raw", "mcap") as raw_bag,
        BagWriter(directory / "JPEG", "mcap") as jpeg_bag,
        BagWriter(directory / "H.264", "mcap") as h264_bag,
    ):
        for image, packet, stamp in zip(images, packets, 1 + clip.stamps, strict=True):
            jpeg = cv2.imencode(".jpg", image)[1].tobytes()
            raw_bag.write_image("/image", stamp, image, "bgr8")
            jpeg_bag.write_compressed_image("/image/compressed", stamp, jpeg, "jpeg")
            h264_bag.write_ffmpeg_packet("/image/ffmpeg", stamp, packet, "libx264")


def create_workloads(clip: Clip, images: list[Image], directory: Path) -> dict[str, Workload]:
    write_inputs(clip, images, directory)
    video, outputs = directory / "clip.mp4", directory / "outputs"
    outputs.mkdir()
    track = partial(run_command, "track", "--out", outputs / "poses.jsonl")
    configs = {
        "Library": Config(),
        "Library, full body": Config(body="full"),
        "Library, max_people 4": Config(max_people=4),
        "Library, FMP": Config(detector="fmp"),
    }
    workloads: dict[str, Workload] = {
        name: create_library_workload(config, images, clip.fps) for name, config in configs.items()
    }
    workloads |= {
        "Floor: decoding H.264 to YUV": partial(decode_with_pyav, video),
        "Floor: reading the video as BGR": partial(read_frames, video),
        "`track` to JSON Lines": partial(track, video),
        "`track` to CSV": partial(run_command, "track", video, "--out", outputs / "poses.csv"),
        "`track --fov` (3D)": partial(track, video, "--fov", 70),
        "`eval`": partial(run_command, "eval", directory),
        "Floor: encoding the overlay": partial(write_overlay, outputs / "a.mp4", images, clip.fps),
        "`track --overlay`": partial(track, video, "--overlay", outputs / "b.mp4"),
    }
    for name in ("raw", "JPEG", "H.264"):
        workloads[f"Floor: reading the {name} bag"] = partial(read_frames, directory / name)
        workloads[f"`track` from the {name} bag"] = partial(track, directory / name)
    return workloads


def measure_ways_in(data: Path, frame_count: int) -> Iterator[Table]:
    clip, images = scenes.load_webcam_video(data)
    for height in (480, 1080):
        looped_clip, sequence = variations.loop_clip(
            *scenes.resize_video(clip, images, height), frame_count=frame_count
        )
        with tempfile.TemporaryDirectory() as directory:
            workloads = create_workloads(looped_clip, list(sequence), Path(directory))
            rows: list[list[Cell]] = [
                [name, *measure_time(workloads[name], frame_count)]
                for name in show_progress(workloads, f"{height}p")
            ]
        note = (
            f"{frame_count} frames. The commands' times include loading the models, but not Python."
        )
        yield Table(f"{height}p, a frame", ["", "CPU ms", "Elapsed ms"], rows, note)


def measure_start_up(data: Path) -> Table:
    """Time new processes up to their first pose."""
    (video,) = (data / "clips" / "clean").glob("signing_02.m??")
    commands = {
        "Floor: importing NumPy, OpenCV, LiteRT and PyAV": [
            *("-c", "import numpy, cv2, ai_edge_litert.interpreter, av")
        ],
        "`import puppet_pose` and `Tracker()`": ["-c", "import puppet_pose; puppet_pose.Tracker()"],
        "`track --frames 1`": ["-m", "puppet_pose", "track", str(video), "--frames", "1"],
    }

    def measure_process(arguments: list[str]) -> float:
        start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start)

    rows: list[list[Cell]] = [
        [name, min(measure_process(arguments) for _ in range(_START_UP_REPEAT_COUNT))]
        for name, arguments in commands.items()
    ]
    return Table("Start-up", ["", "CPU ms"], rows, f"The best of {_START_UP_REPEAT_COUNT} runs.")


def main() -> None:
    parser = scenes.create_argument_parser(__doc__)
    parser.add_argument("--frames", type=int, default=200, help="for each row (default: 200)")
    sections = ("inputs", "start-up")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    options = parser.parse_args()
    print(f"# Every way in\n\n{scenes.describe_hardware()}")
    if "inputs" in options.only:
        for table in measure_ways_in(options.data, options.frames):
            print(f"\n{table.format_markdown()}", flush=True)
    if "start-up" in options.only:
        print(f"\n{measure_start_up(options.data).format_markdown()}", flush=True)


if __name__ == "__main__":
    main()
