"""Our tracker beside MediaPipe full and MoveNet int8: the same frames, clip by clip, in one run."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from benchmarks import scenes
from benchmarks.comparison_tables import (
    MEDIAPIPE,
    MOVENET,
    OURS,
    OURS_MANUAL,
    create_accuracy_table,
    create_ratio_table,
    create_summary_table,
)
from benchmarks.peers import Backend, MoveNetPeer, WorkerProcess
from benchmarks.trade_off import plot_trade_off
from puppet_pose import Config, Tracker
from puppet_pose.evaluation import metrics, variations
from puppet_pose.evaluation.clips import Clip, load_clips
from puppet_pose.evaluation.metrics import ClipResult, compute_accuracy, compute_cpu_milliseconds
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.evaluation.trials import Trial
from puppet_pose.progress import show_progress

LOW_FPS = 10
REPEAT_COUNT = 3
"""A short measurement is repeated this many times, and its median is reported."""
MOSAIC_FRAME_COUNT = 120


class Comparison:
    """Each section `NAME` is a method `measure_NAME` that yields tables."""

    def __init__(self, options: argparse.Namespace, mediapipe: WorkerProcess) -> None:
        self._options = options
        weights = options.data / "weights" / "movenet_lightning_int8.tflite"
        self._trackers: dict[str, Trial | WorkerProcess | MoveNetPeer] = {
            OURS: Trial(Config()),
            OURS_MANUAL: Trial(Config(), manual=True),
            MEDIAPIPE: mediapipe,
            MOVENET: MoveNetPeer(weights),
        }
        if options.movenet:
            config = Config(detector="movenet", movenet_path=str(weights))
            self._trackers["Ours with MoveNet int8"] = Trial(config)
        if options.fmp:
            config = Config(detector="fmp")
            self._trackers["Ours with FMP"] = Trial(config)
            self._trackers["Ours with FMP, manual start"] = Trial(config, manual=True)

    def measure_accuracy(self) -> Iterator[Table]:
        """Measure accuracy and CPU time on each set of clips, as recorded and at `LOW_FPS`."""
        results: dict[str, dict[str, list[ClipResult]]] = defaultdict(lambda: defaultdict(list))
        for set_name in self._options.sets:
            for clip in self._load_clips(set_name):
                images = list(clip.read_images())
                for name, tracker in self._trackers.items():
                    results[set_name][name].append(tracker.track_clip(clip, images))
                if (step := round(clip.fps / LOW_FPS)) > 1:
                    for name in (OURS, MEDIAPIPE):
                        video = variations.keep_every_nth_frame(clip, images, step=step)
                        result = self._trackers[name].track_clip(*video)
                        results[f"{set_name} at {LOW_FPS} fps"][name].append(result)
        for title, tracker_results in results.items():
            yield create_accuracy_table(f"clips/{title}", tracker_results)
        yield create_summary_table(results)
        if self._options.plot:
            plot_trade_off({name: results[name] for name in self._options.sets}, self._options.plot)

    def measure_people(self) -> Iterator[Table]:
        """Measure a mosaic of four webcam videos against the same mosaic with three blank."""
        rows: list[list[Cell]] = []
        times: list[float] = []
        for person_count, max_people in ((1, 1), (1, 4), (4, 4)):
            clip, images = scenes.create_mosaic(
                self._options.data, person_count, MOSAIC_FRAME_COUNT
            )
            trackers = [Tracker(Config(max_people=max_people)) for _ in range(REPEAT_COUNT)]
            cpu_times, pose_count = np.zeros(REPEAT_COUNT), 0
            for image, stamp in zip(images, clip.stamps.tolist(), strict=True):
                for index, tracker in enumerate(trackers):
                    start_time = time.process_time()
                    pose_count += len(tracker.update(image, stamp))
                    cpu_times[index] += time.process_time() - start_time
            times.append(1000 * float(np.median(cpu_times)) / MOSAIC_FRAME_COUNT)
            values = pose_count / REPEAT_COUNT / MOSAIC_FRAME_COUNT, times[-1], times[-1] / times[0]
            rows.append([person_count, max_people, *(f"{value:.2f}" for value in values)])
        header = ["People in view", "max_people", "Tracked, mean", "CPU ms", "Of the first row's"]
        yield Table("Four people against one", header, rows)

    def measure_empty(self) -> Iterator[Table]:
        """Measure videos of nobody. MediaPipe's time rises when it tracks the room's table."""
        for clip, images in scenes.create_empty_videos(self._options.data):
            times, pose_rates = {}, []
            for name in (OURS, MEDIAPIPE):
                results = [self._trackers[name].track_clip(clip, images)]
                times[name] = compute_cpu_milliseconds(results)
                pose_rates.append(f"{name} {metrics.compute_pose_rate(results):.1f}%")
            note = f"Frames with a pose: {', '.join(pose_rates)}."
            yield create_ratio_table(f"{clip.name} at {clip.fps:g} fps", "CPU ms", times, note)

    def measure_startup(self) -> Iterator[Table]:
        """Measure the time from starting Python to the first pose, and then the memory in use."""
        clip, images = scenes.load_webcam_video(self._options.data)
        backends: dict[str, Backend] = {OURS: "puppet_pose", MEDIAPIPE: "mediapipe"}
        delays, megabytes = defaultdict(list), {}
        for name in [*backends] * REPEAT_COUNT:
            start_time = time.monotonic()
            with closing(WorkerProcess(backends[name])) as worker:
                outputs = map(worker.process_frame, images, clip.stamps.tolist())
                has_pose = any(output is not None for output in outputs)
                delays[name].append(time.monotonic() - start_time if has_pose else np.nan)
                list(outputs)  # Process the remaining frames.
                megabytes[name] = worker.get_resident_megabytes()
        medians = {name: float(np.median(values)) for name, values in delays.items()}
        yield create_ratio_table("Start to first pose", "Seconds", medians)
        yield create_ratio_table("Memory while tracking", "MB", megabytes)

    def measure_jitter(self) -> Iterator[Table]:
        """Measure the jitter of a still person under sensor noise."""
        results = defaultdict(list)
        for clip in self._load_clips("clean", limit=5):
            for name in (OURS, MEDIAPIPE):
                video = variations.repeat_middle_frame(clip, clip.read_images())
                results[name].append(self._trackers[name].track_clip(*video))
        jitters = {name: 1000 * metrics.compute_jitter(each) for name, each in results.items()}
        yield create_ratio_table("Jitter on clips/clean", "Thousandths of a torso", jitters)

    def measure_resolution(self) -> Iterator[Table]:
        """Measure one video at three image heights."""
        clip, images = scenes.load_webcam_video(self._options.data)
        clip, images = clip.select_frames(np.arange(60)), images[:60]
        rows: list[list[Cell]] = []
        times: list[float] = []
        for height in (480, 1080, 2160):
            video = scenes.resize_video(clip, images, height)
            results = [self._trackers[OURS].track_clip(*video) for _ in range(REPEAT_COUNT)]
            times.append(float(np.median([compute_cpu_milliseconds([each]) for each in results])))
            ratio = times[-1] / times[0]
            rows.append(
                [f"{height}p", compute_accuracy(results), f"{times[-1]:.2f}", f"{ratio:.2f}"]
            )
        yield Table("One video at three sizes", ["", "Arms", "CPU ms", "Of 480p's"], rows)

    def measure_soak(self) -> Iterator[Table]:
        """Measure our memory over a long run, with one second of black frames in every twenty."""
        clip, images = scenes.load_webcam_video(self._options.data)
        frame_count = round(self._options.soak_minutes * 60 * clip.fps)
        black_image = np.zeros_like(images[0])
        rows: list[list[Cell]] = []
        with closing(WorkerProcess("puppet_pose")) as worker:
            for index in show_progress(range(1, frame_count + 1), "Soak"):
                stamp = index / clip.fps
                image = images[variations.compute_loop_index(index, len(images))]
                worker.process_frame(black_image if 5 <= stamp % 20 < 6 else image, stamp)
                if index % max(1, frame_count // 5) == 0:
                    rows.append([index, stamp / 60, worker.get_resident_megabytes()])
        yield Table("Our memory over a long run", ["Frames", "Minutes of video", "MB"], rows)

    def _load_clips(self, set_name: str, limit: int | None = None) -> Iterable[Clip]:
        limit = min(filter(None, (limit, self._options.limit)), default=None)
        clips = load_clips(self._options.data / "clips" / set_name, limit=limit)
        return show_progress(clips, set_name)


def main() -> None:
    default_sections = ["accuracy", "people", "empty", "startup", "jitter", "resolution"]
    parser = scenes.create_argument_parser(__doc__)
    add = parser.add_argument
    add(
        "--only",
        nargs="+",
        choices=[*default_sections, "soak"],
        default=default_sections,
        help="sections to run (default: all but soak)",
    )
    add("--sets", nargs="+", default=["check", "clean", "long"], help="directories under clips/")
    add("--limit", type=int, help="the maximum number of clips from each set")
    add("--movenet", action="store_true", help="also run our tracker with the MoveNet detector")
    add("--fmp", action="store_true", help="also run our tracker with the FMP detector")
    add("--plot", type=Path, metavar="PNG", help="plot accuracy against CPU time")
    add("--soak-minutes", type=float, default=2, help="minutes of video for soak (default: 2)")
    options = parser.parse_args()
    print(f"# Beside other trackers\n\n{scenes.describe_hardware()}")
    with closing(WorkerProcess("mediapipe")) as mediapipe:
        comparison = Comparison(options, mediapipe)
        for section in options.only:
            for table in getattr(comparison, f"measure_{section}")():
                print(f"\n{table.format_markdown()}", flush=True)


if __name__ == "__main__":
    main()
