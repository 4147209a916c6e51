"""What the benchmarks share: command-line options, the hardware description and test videos."""

import argparse
import os
import platform
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from puppet_pose.arrays import Image
from puppet_pose.evaluation.clips import Clip, load_clip
from puppet_pose.evaluation.scenarios.stills import read_bgr_image
from puppet_pose.evaluation.variations import LabelledVideo, add_sensor_noise, loop_clip
from puppet_pose.skeleton import Joint

_EMPTY_ROOM_FRAME_COUNT = 45
"""enter_and_leave.mp4 starts with this many frames of nobody."""
_INSTRUCTION_SETS = {
    "avx2": "AVX2",
    "avx512f": "AVX-512",
    "avx_vnni": "AVX-VNNI",
    "avx512_vnni": "AVX-512 VNNI",
    "amx_int8": "AMX int8",
    "asimd": "NEON",
    "asimddp": "NEON dot product",
    "i8mm": "I8MM",
}
"""The flags in /proc/cpuinfo that affect inference time, and their names."""
_GRAY = 128


def create_argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser with the `--data` option."""
    parser = argparse.ArgumentParser(description=description)
    default = Path(__file__).resolve().parents[2] / "shared" / "data"
    parser.add_argument("--data", type=Path, default=default, help="default: ../shared/data")
    return parser


def describe_hardware() -> str:
    """Return the processor, its instruction sets and the library versions."""
    cpu_info = Path("/proc/cpuinfo").read_text()
    model_names, flags = re.findall(r"model name\s*: (.*)", cpu_info), set(cpu_info.split())
    instruction_sets = [name for flag, name in _INSTRUCTION_SETS.items() if flag in flags]
    if platform.machine() == "x86_64" and not flags & {"avx_vnni", "avx512_vnni"}:
        instruction_sets.append("no VNNI")
    return (
        f"{model_names[0] if model_names else platform.machine()} ({', '.join(instruction_sets)}), "
        f"{len(os.sched_getaffinity(0))} cores; Python {platform.python_version()}, "
        f"NumPy {np.__version__}, OpenCV {cv2.getVersionString()}"
    )


def load_webcam_video(data_directory: Path, number: int = 2) -> tuple[Clip, list[Image]]:
    """Return one of the ten 640x480 clips of a person who uses sign language."""
    clip = load_clip(data_directory / "clips" / "clean" / f"signing_{number:02}.json")
    return clip, list(clip.read_images())


def resize_video(clip: Clip, images: list[Image], height: int) -> tuple[Clip, list[Image]]:
    """Return the video scaled to `height` pixels, and padded with gray to 16:9."""
    zoom, width = height / images[0].shape[0], round(height * 8 / 9) * 2
    matrix = np.array([[zoom, 0, (width - zoom * images[0].shape[1]) / 2], [0, zoom, 0]])
    resized = [
        cv2.warpAffine(image, matrix, (width, height), borderValue=(_GRAY,) * 3) for image in images
    ]
    return replace(clip, labels=clip.labels * zoom + matrix[:, 2]), resized


def create_mosaic(data_directory: Path, person_count: int, frame_count: int) -> LabelledVideo:
    """Return a 2 by 2 mosaic of `person_count` webcam videos and gray. The first is labelled."""
    videos = [
        loop_clip(*load_webcam_video(data_directory, number), frame_count=frame_count)
        for number in (1, 2, 7, 8)[:person_count]
    ]

    def compose_images() -> Iterable[Image]:
        for images in zip(*(images for _, images in videos), strict=True):
            tiles = [*images, *[np.full_like(images[0], _GRAY)] * (4 - person_count)]
            yield cv2.vconcat([cv2.hconcat(tiles[:2]), cv2.hconcat(tiles[2:])])

    return videos[0][0], compose_images()


def create_empty_videos(data_directory: Path) -> Iterator[tuple[Clip, list[Image]]]:
    """Yield a looped video of an empty room at 10 and 30 fps, then a still with sensor noise."""
    labels = np.full((_EMPTY_ROOM_FRAME_COUNT, len(Joint), 2), np.nan)
    room = Clip(
        name="An empty room",
        video_path=data_directory / "scenes" / "enter_and_leave.mp4",
        fps=10,
        labels=labels,
        is_in_image=np.zeros(labels.shape[:2], bool),
    )
    room_images = list(room.read_images())
    background = cv2.resize(read_bgr_image(data_directory / "backgrounds" / "000.jpg"), (640, 480))
    noisy_images = list(add_sensor_noise(background, len(labels)))
    for clip, images in (
        (room, room_images),
        (replace(room, fps=30), room_images),
        (replace(room, name="A still of nobody", fps=30), noisy_images),
    ):
        looped_clip, looped_images = loop_clip(clip, images, frame_count=200)
        yield looped_clip, list(looped_images)
