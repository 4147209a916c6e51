"""Detection, identity and occlusion, on real images and on videos composed from them."""

import argparse
import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.scenes import create_argument_parser
from puppet_pose import Config, Tracker
from puppet_pose.arrays import Image, Points
from puppet_pose.config import MAX_PEOPLE
from puppet_pose.evaluation.clips import load_clip, load_clips, take_subset
from puppet_pose.evaluation.metrics import compute_percentage
from puppet_pose.evaluation.scenarios import detection, identity, occlusion
from puppet_pose.evaluation.scenarios.composition import ComposedFrame, SceneComposer
from puppet_pose.evaluation.scenarios.stills import (
    STILL_FPS,
    LabelledStill,
    load_stills,
    play_stills,
    read_bgr_image,
)
from puppet_pose.evaluation.tables import Cell, Table
from puppet_pose.files.recordings import open_recording
from puppet_pose.progress import show_progress
from puppet_pose.skeleton import SHOULDERS
from puppet_pose.training.networks.sources import is_held_out

BYSTANDER_NECKS = {"two_people_1.mp4": (74, 376), "two_people_2.mp4": (802, 560)}
"""The pixel position of the bystander's neck in each video."""
BYSTANDER_TOLERANCE = 50
"""Pixels."""
VISITOR_ENTRY_FRAMES = (64, 230, 506, 748, 926, 1238)
"""The first frame of enter_and_leave.mp4 that shows each visitor's head and both shoulders."""

type Options = argparse.Namespace


def measure_scenes(options: Options) -> Table:
    """Return the percentages of people found, found at once and invented."""
    tracker = Tracker(replace(options.config, max_people=MAX_PEOPLE))
    stills = take_subset(_load_split(options, "scenes", options.split), options.limit)
    scores = [detection.score_scene(tracker, still) for still in show_progress(stills, "Scenes")]
    found, found_at_once, invented = zip(*scores, strict=True)
    counts = [sum(map(len, found)), sum(map(len, invented))]
    return Table(
        f"scenes, {options.split}",
        ["Found", "At once", "Invented", "People", "Poses"],
        [
            [
                compute_percentage(found),
                compute_percentage(found_at_once),
                compute_percentage(invented),
                *counts,
            ]
        ],
    )


def measure_backgrounds(options: Options) -> Table:
    """Return the percentage of images of nobody that have no pose for half a second."""
    is_in_split: Callable[[int], bool] = {
        "held-out": lambda number: number % 8 == 1,
        "train": lambda number: number % 4 != 0,
        "check": lambda number: number % 4 == 0,
    }[options.split]
    paths = sorted((options.data / "backgrounds").glob("[0-9]*.jpg"))
    paths = take_subset([path for path in paths if is_in_split(int(path.stem))], options.limit)
    tracker, failures = Tracker(options.config), []
    for path in show_progress(paths, "Backgrounds"):
        image = read_bgr_image(path)
        if any(play_stills(tracker, [image] * detection.SCENE_FRAME_COUNT)):
            failures.append(path.name)
    return Table(
        f"backgrounds, {options.split}",
        ["Nobody in any frame", "Images"],
        [[100 - 100 * len(failures) / len(paths), len(paths)]],
        f"Images with a pose: {', '.join(failures) or 'none'}.",
    )


def measure_presenters(options: Options) -> Table:
    """Return the percentage of correct arm joints on every second still."""
    stills = take_subset(_load_split(options, "presenters", options.split)[::2], options.limit)
    tracker = Tracker(options.config)
    is_correct = np.array(
        [detection.score_presenter(tracker, still) for still in show_progress(stills, "Presenters")]
    )
    return Table(
        f"presenters, {options.split}",
        ["Arms", "Shoulders", "Elbows", "Wrists", "Stills"],
        [
            [
                compute_percentage([is_correct]),
                *(compute_percentage([is_correct[:, i::3]]) for i in range(3)),
                len(stills),
            ]
        ],
    )


def measure_reidentification(options: Options) -> Table:
    """Return the percentages of returning people recognised, and of strangers taken for them."""
    # The held-out split has only two presenters, so it cannot provide varied strangers.
    split = "check" if options.split == "check" else "train"
    presenters = _group_by_source(_load_split(options, "presenters", split))
    tracker, rng = Tracker(options.config), np.random.default_rng(0)
    is_recognised, is_taken, unselected_count = [], [], 0
    for index in show_progress(range(options.limit or 200), "Re-identification"):
        own = presenters[index % len(presenters)]
        other = presenters[(index + rng.integers(1, len(presenters))) % len(presenters)]
        first_index, second_index = rng.choice(len(own), 2, replace=False)
        first = identity.crop_presenter(own[first_index])
        shift = rng.uniform(-60, 60), rng.uniform(-20, 20)
        same, stranger = (
            identity.run_reidentification(tracker, first, identity.crop_presenter(still, shift))
            for still in (own[second_index], other[rng.integers(len(other))])
        )
        if same is None or stranger is None:
            unselected_count += 1
        else:
            is_recognised.append(same[-1])
            is_taken.append(any(stranger))
    return Table(
        f"Re-identification on presenters, {split}",
        ["Recognised", "Strangers taken", "Trials", "Not selected"],
        [
            [
                compute_percentage(is_recognised),
                compute_percentage(is_taken),
                len(is_taken),
                unselected_count,
            ]
        ],
    )


def measure_crossings(options: Options) -> Table:
    """Return the outcomes of crossings of two people in the same clothes."""
    composer = _create_composer(options.data, (960, 540))
    rows: list[list[Cell]] = []
    for max_people in (1, 4):
        tracker = Tracker(replace(options.config, max_people=max_people))
        outcomes = [
            identity.run_crossing(tracker, identity.compose_crossing(composer, seed), composer.fps)
            for seed in show_progress(range(min(options.limit or 20, 20)), "Crossings")
        ]
        counts = Counter(outcomes)
        failures = [str(seed) for seed, outcome in enumerate(outcomes) if outcome != "kept"]
        rows.append(
            [
                max_people,
                *(counts[outcome] for outcome in identity.CrossingOutcome),
                " ".join(failures),
            ]
        )
    header = [outcome.capitalize() for outcome in identity.CrossingOutcome]
    return Table("Crossings from clips/long", ["max_people", *header, "Seeds not kept"], rows)


def measure_occlusion(options: Options) -> Table:
    """Return the percentages of hidden and visible joints flagged, and of frames tracked."""
    clips = load_clips(options.data / "clips" / "long")
    # One clip costs about as much as twenty stills. Two clips include both kinds of scene.
    clips += load_clips(
        options.data / "clips" / "clean", limit=options.limit and options.limit // 20 + 2
    )
    # The lab clips have a bystander, who must not take the only track.
    tracker = Tracker(replace(options.config, body="full", max_people=2))
    scores = defaultdict(list)
    for clip in show_progress(clips, "Occlusion"):
        for occluder in occlusion.Occluder:
            score = occlusion.score_occlusion(tracker, clip, clip.read_images(), occluder)
            scores[f"{occluder}, {clip.name.partition('_')[0]}"].append(score)
    groups = dict(sorted(scores.items())) | {"all": [*itertools.chain(*scores.values())]}
    rows: list[list[Cell]] = [
        [
            name,
            *map(compute_percentage, zip(*group, strict=True)),
            sum(len(s.hidden_flags) for s in group),
        ]
        for name, group in groups.items()
    ]
    header = ["", "Hidden flagged", "Visible flagged", "Frames tracked", "Hidden joints"]
    return Table("Occlusion on clips/clean and clips/long", header, rows)


def measure_crowd(options: Options) -> Table:
    """Return how soon sixteen people in a grid are found."""
    composer = _create_composer(options.data, (1280, 960))
    split = "check" if options.split == "check" else "train"
    presenters = itertools.cycle(_group_by_source(_load_split(options, "presenters", split)))
    grid = _tile_views([identity.crop_presenter(next(presenters)[i]) for i in range(MAX_PEOPLE)])
    videos: dict[str, tuple[Iterable[ComposedFrame], float, float]] = {
        "clips/long": (composer.compose_grid(4, 4, scale=0.56, frame_count=21), composer.fps, 20),
        f"presenters, {split}": ([grid] * round(2 * STILL_FPS + 1), STILL_FPS, 40),
    }
    rows: list[list[Cell]] = []
    for name, (frames, fps, tolerance) in videos.items():
        tracker, counts = Tracker(replace(options.config, max_people=MAX_PEOPLE)), []
        for index, (image, keypoints) in enumerate(frames):
            shoulders = detection.get_shoulders(tracker.update(image, index / fps))
            tolerances = np.full(MAX_PEOPLE, tolerance)
            is_found = detection.match_shoulders(shoulders, keypoints[:, SHOULDERS], tolerances)
            counts.append(int(is_found.sum()))
        all_found = f"{counts.index(MAX_PEOPLE) / fps:.2f}" if MAX_PEOPLE in counts else "never"
        rows.append([name, *(counts[round(t * fps)] for t in (0, 0.5, 1, 2)), all_found])
    header = ["", "At once", "At 0.5 s", "At 1 s", "At 2 s", "Seconds until all"]
    return Table("Sixteen people", header, rows)


def measure_bystander(options: Options) -> Table:
    """Return how soon the small, still bystander is found, and in how many frames."""
    rows: list[list[Cell]] = []
    for name, neck in BYSTANDER_NECKS.items():
        tracker, is_found = Tracker(replace(options.config, max_people=4)), {}
        with open_recording(str(options.data / "scenes" / name)) as recording:
            for frame in recording:
                necks = detection.get_shoulders(tracker.update(frame.image, frame.stamp)).mean(1)
                errors = np.linalg.norm(necks - neck, axis=-1)
                is_found[frame.stamp] = (errors <= BYSTANDER_TOLERANCE).any()
        delay = next((f"{stamp:.2f}" for stamp, found in is_found.items() if found), "never")
        rows.append([name, delay, compute_percentage(is_found.values())])
    return Table("The bystander", ["", "Seconds until found", "Frames found"], rows)


def measure_visitors(options: Options) -> Table:
    """Return the delay from each visitor's head and shoulders being in view to their first pose."""
    # Each visitor's part of the video starts with an empty room, and ends two seconds after entry.
    lead_count, follow_count = 12, 20
    rows: list[list[Cell]] = []
    tracker = Tracker(options.config)
    with open_recording(str(options.data / "scenes" / "enter_and_leave.mp4")) as recording:
        frames, position = iter(recording), 0
        for number, entry in enumerate(VISITOR_ENTRY_FRAMES[: options.limit], start=1):
            start, stop = entry - lead_count - position, entry + follow_count - position
            tracker.reset()
            has_pose = [
                bool(tracker.update(frame.image, frame.stamp))
                for frame in itertools.islice(frames, start, stop)
            ]
            position += stop
            after_entry = has_pose[lead_count:]
            delay = after_entry.index(True) / recording.fps if any(after_entry) else np.nan
            rows.append([number, delay, sum(after_entry), sum(has_pose[: lead_count // 2])])
    header = ["Visitor", "Delay, s", f"Of {follow_count} frames found", "Poses in the empty room"]
    return Table("Visitors in enter_and_leave.mp4", header, rows)


def _load_split(options: Options, name: str, split: str) -> list[LabelledStill]:
    stills = load_stills(options.more / name)
    if split == "held-out":
        return [s for s in stills if s.split == "train" and is_held_out(s.source)]
    return [still for still in stills if still.split == split]


def _group_by_source(stills: Iterable[LabelledStill]) -> list[list[LabelledStill]]:
    return [list(group) for _, group in itertools.groupby(stills, lambda still: still.source)]


def _create_composer(data_directory: Path, size: tuple[int, int]) -> SceneComposer:
    clip = load_clip(data_directory / "clips" / "long" / "posing.json")
    return SceneComposer(clip, clip.read_images(), size)


def _tile_views(views: Sequence[ComposedFrame]) -> ComposedFrame:
    """Return the middle columns of sixteen presenter views as one 8 by 2 image.

    The sides are cut off, because an unlabelled person there would take one of the sixteen tracks.
    """
    width, height = 200, identity.VIEW_SIZE[1]
    left = (identity.VIEW_SIZE[0] - width) // 2
    tiles = [view.image[:, left : left + width] for view in views]
    image: Image = np.vstack([np.hstack(row) for row in itertools.batched(tiles, 8)])
    shifts = np.array([(column * width - left, row * height) for row, column in np.ndindex(2, 8)])
    keypoints: Points = np.concatenate([view.keypoints for view in views]) + shifts[:, None]
    return ComposedFrame(image, keypoints)


SECTIONS = {
    "scenes": measure_scenes,
    "backgrounds": measure_backgrounds,
    "presenters": measure_presenters,
    "reidentification": measure_reidentification,
    "crossings": measure_crossings,
    "occlusion": measure_occlusion,
    "crowd": measure_crowd,
    "bystander": measure_bystander,
    "visitors": measure_visitors,
}


def main() -> None:
    parser = create_argument_parser(__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="sections to run")
    add("--more", type=Path, required=True, help="the directory with scenes/ and presenters/")
    add(
        "--split",
        choices=("held-out", "train", "check"),
        default="held-out",
        help="held-out (default): the training rows that the networks were not trained on",
    )
    add("--limit", type=int, help="the maximum number of images or trials in each section")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="a tracker setting")
    options = parser.parse_args()
    options.config = Config().apply_changes(dict(entry.split("=", 1) for entry in options.set))
    for name in options.only:
        start_time = time.process_time()
        table = SECTIONS[name](options)
        print(
            f"{table.format_markdown()}\n\nCPU time: {time.process_time() - start_time:.0f} s.\n",
            flush=True,
        )


if __name__ == "__main__":
    main()
