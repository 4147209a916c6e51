"""The reports of `puppet-pose eval`: the trials that each runs, and how it tabulates them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from puppet_pose.config import CUES
from puppet_pose.evaluation import tabulation, variations
from puppet_pose.evaluation.metrics import THRESHOLD
from puppet_pose.evaluation.tables import Table
from puppet_pose.evaluation.tabulation import TableContent, TrialResults, tabulate_comparison
from puppet_pose.evaluation.trials import Trial


@dataclass(frozen=True)
class Experiment:
    title: str
    create_trials: Callable[[Trial], dict[str, Trial]]
    """Returns variants, by label, of the trial that the command line specifies."""
    tabulate_results: Callable[[TrialResults], TableContent]
    series_count: int = 0
    """The number of columns after the first that are plotted."""
    note: str = ""

    def create_table(self, trial_results: TrialResults) -> Table:
        return Table(self.title, *self.tabulate_results(trial_results), self.note)


def _label_by_start(*trials: Trial) -> dict[str, Trial]:
    return {"Manual start" if trial.manual else "Automatic start": trial for trial in trials}


def _change_setting(base: Trial, name: str, value: object) -> Trial:
    return replace(base, config=base.config.apply_changes({name: value}))


EXPERIMENTS = {
    "summary": Experiment(
        "Accuracy",
        _label_by_start,
        tabulation.tabulate_summary,
        note=f"Percentages. Correct means within {THRESHOLD} torso.",
    ),
    "pcp": Experiment("Correct parts, for each side", _label_by_start, tabulation.tabulate_pcp, 1),
    "clips": Experiment("Each clip, worst first", _label_by_start, tabulation.tabulate_clips),
    "thresholds": Experiment(
        "Accuracy against the threshold", _label_by_start, tabulation.tabulate_thresholds, 4
    ),
    "reliability": Experiment(
        "Confidence against accuracy", _label_by_start, tabulation.tabulate_reliability, 1
    ),
    "start": Experiment(
        "Automatic against manual start",
        lambda base: _label_by_start(replace(base, manual=False), replace(base, manual=True)),
        partial(tabulate_comparison, "Start"),
        2,
    ),
    "sides": Experiment(
        "Left and right",
        lambda base: {
            "Stage-wise": _change_setting(base, "stagewise", True),
            "Together": _change_setting(base, "stagewise", False),
        },
        tabulation.tabulate_sides,
        2,
    ),
    "ablation": Experiment(
        "Without each cue",
        lambda base: (
            {"All cues": base}
            | {f"No {cue}": _change_setting(base, f"{cue}_weight", 0) for cue in CUES}
        ),
        partial(tabulate_comparison, "Cues"),
        2,
    ),
    "noise": Experiment(
        "Noise on the manual start",
        lambda base: {
            f"{noise:.3f}": replace(base, manual=True, start_noise=noise)
            for noise in (0, 0.007, 0.021, 0.035, 0.07)
        },
        partial(tabulate_comparison, "Standard deviation, torsos"),
        2,
        "Ma et al.'s 1 to 10 pixels are about 0.007 to 0.07 torso.",
    ),
    "join": Experiment(
        "The join tolerance",
        lambda base: {
            f"{value:.2f}": _change_setting(base, "join_tolerance", value)
            for value in sorted({0, 0.05, 0.15, 0.3, 0.6, base.config.join_tolerance})
        },
        partial(tabulate_comparison, "Tolerance, body scales"),
        2,
    ),
    "loop": Experiment(
        f"{variations.LOOP_FRAME_COUNT} frames, forward and backward",
        lambda base: _label_by_start(replace(base, variation=variations.loop_clip)),
        tabulation.tabulate_loop,
        2,
    ),
    "pan": Experiment(
        "A panning camera",
        lambda base: {"As filmed": base, "Panning": replace(base, variation=variations.pan_camera)},
        tabulation.tabulate_pan,
        2,
        "Both rows score the joints that stay in view.",
    ),
    "bar": Experiment(
        "After a moving bar has covered a forearm for half a second",
        lambda base: {
            "none": replace(base, variation=variations.select_bar_frames),
            "right": replace(base, variation=variations.cover_right_forearm),
            "left": replace(base, variation=variations.cover_left_forearm),
        },
        tabulation.tabulate_recovery,
        1,
        "The time runs from when the bar starts to leave.",
    ),
    "rate": Experiment(
        "A slower camera",
        lambda base: {
            "All": base,
            "Every third": replace(base, variation=variations.keep_every_nth_frame),
        },
        partial(tabulate_comparison, "Frames"),
        2,
    ),
    "steadiness": Experiment(
        "Jitter and lag",
        lambda base: {
            "moving": base,
            "still": replace(base, variation=variations.repeat_middle_frame),
        },
        tabulation.tabulate_steadiness,
    ),
}
