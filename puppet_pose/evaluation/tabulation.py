"""The header and rows of each report, computed from the results of its trials."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from puppet_pose.arrays import Flags
from puppet_pose.evaluation import metrics, variations
from puppet_pose.evaluation.metrics import ELBOWS, THRESHOLD, Results, compute_accuracy
from puppet_pose.evaluation.tables import Cell
from puppet_pose.skeleton import ARM_JOINTS, SHOULDERS, WRISTS, get_parts

type TrialResults = Mapping[str, Results]
"""The result on every clip, by trial label."""
type TableContent = tuple[list[str], list[list[Cell]]]
"""A header and rows."""

_JOINT_GROUPS = {"Arms": ARM_JOINTS, "Shoulders": SHOULDERS, "Elbows": ELBOWS, "Wrists": WRISTS}


def tabulate_comparison(label_heading: str, trial_results: TrialResults) -> TableContent:
    rows = [
        [label, *_score_arms_and_wrists(results), metrics.compute_cpu_milliseconds(results)]
        for label, results in trial_results.items()
    ]
    return [label_heading, "Arms", "Wrists", "CPU ms"], rows


def tabulate_summary(trial_results: TrialResults) -> TableContent:
    (tracked,) = trial_results.values()
    baseline = [metrics.hold_first_pose(result.clip) for result in tracked]
    rows: list[list[Cell]] = [
        [
            label,
            *(compute_accuracy(results, joints) for joints in _JOINT_GROUPS.values()),
            metrics.compute_pose_rate(results),
            metrics.compute_swap_rate(results),
            metrics.compute_double_counting_rate(results),
            metrics.compute_cpu_milliseconds(results),
        ]
        for label, results in {**trial_results, "Holding the first pose": baseline}.items()
    ]
    return ["", *_JOINT_GROUPS, "With a pose", "Swapped", "Double counted", "CPU ms"], rows


def tabulate_clips(trial_results: TrialResults) -> TableContent:
    (results,) = trial_results.values()
    rows: list[list[Cell]] = [
        [
            result.clip.name,
            *_score_arms_and_wrists([result]),
            metrics.compute_pose_rate([result]),
            metrics.compute_swap_rate([result]),
        ]
        for result in sorted(results, key=lambda result: np.nan_to_num(compute_accuracy([result])))
    ]
    return ["Clip", "Arms", "Wrists", "With a pose", "Swapped"], rows


def tabulate_pcp(trial_results: TrialResults) -> TableContent:
    (results,) = trial_results.values()
    rows: list[list[Cell]] = [
        [part.name.replace("_", " "), metrics.compute_pcp(results, part)]
        for part in get_parts(results[0].keypoints.shape[1])
    ]
    return ["Part", "PCP"], rows


def tabulate_sides(trial_results: TrialResults) -> TableContent:
    rows: list[list[Cell]] = [
        [
            f"{label}, {views}",
            *_score_arms_and_wrists(selected),
            len(selected),
            f"{metrics.compute_swap_rate(selected):.2f}",
            f"{metrics.compute_double_counting_rate(selected):.2f}",
        ]
        for views, select_views in (("all views", list), ("side views", metrics.select_side_views))
        for label, results in trial_results.items()
        if (selected := select_views(results))
    ]
    return ["", "Arms", "Wrists", "Clips", "Swapped", "Double counted"], rows


def tabulate_thresholds(trial_results: TrialResults) -> TableContent:
    (results,) = trial_results.values()
    groups = _JOINT_GROUPS.values()
    rows: list[list[Cell]] = [
        [f"{value:.2f}", *(compute_accuracy(results, joints, threshold=value) for joints in groups)]
        for value in np.arange(0.05, 0.41, 0.05)
    ]
    return ["Threshold, torsos", *_JOINT_GROUPS], rows


def tabulate_loop(trial_results: TrialResults) -> TableContent:
    (results,) = trial_results.values()
    frame_count = variations.LOOP_FRAME_COUNT
    fifths = np.arange(frame_count)[:, None] * 5 // frame_count + 1
    rows = [
        [fifth, *_score_arms_and_wrists(_mask_labels(results, [fifths == fifth] * len(results)))]
        for fifth in range(1, 6)
    ]
    return ["Fifth", "Arms", "Wrists"], rows


def tabulate_pan(trial_results: TrialResults) -> TableContent:
    masks = [result.clip.is_in_image for result in trial_results["Panning"]]
    return tabulate_comparison(
        "Camera", {label: _mask_labels(results, masks) for label, results in trial_results.items()}
    )


def tabulate_recovery(trial_results: TrialResults) -> TableContent:
    bar_exit_time = variations.BAR_END_TIME + variations.BAR_SLIDE_TIME - 1e-6
    cases = []
    for wrist, side in zip(WRISTS, ("right", "left"), strict=True):
        for control, covered in zip(trial_results["none"], trial_results[side], strict=True):
            is_after_bar = covered.clip.stamps >= bar_exit_time
            if is_after_bar.any() and covered.is_scored[is_after_bar, wrist].all():
                is_control_correct = (control.errors[is_after_bar, wrist] <= THRESHOLD).all()
                is_recovered = (covered.errors[is_after_bar, wrist] <= THRESHOLD).any()
                cases.append((is_control_correct, is_recovered))
    groups = {
        "Correct without the bar": [
            is_recovered for is_correct, is_recovered in cases if is_correct
        ],
        "All": [is_recovered for _, is_recovered in cases],
    }
    rows: list[list[Cell]] = [
        [label, metrics.compute_percentage(group), len(group)] for label, group in groups.items()
    ]
    return ["Wrists", f"Recovered within {variations.RECOVERY_TIME} s", "Cases"], rows


def tabulate_reliability(trial_results: TrialResults) -> TableContent:
    (results,) = trial_results.values()
    rows: list[list[Cell]] = [list(row) for row in metrics.compute_reliability(results)]
    return ["Confidence, %", "Correct", "Joints"], rows


def tabulate_steadiness(trial_results: TrialResults) -> TableContent:
    jitter = metrics.compute_jitter(trial_results["still"])
    lag = metrics.compute_lag(trial_results["moving"])
    return ["Jitter, thousandths of a torso", "Lag, ms"], [[1000 * jitter, 1000 * lag]]


def _score_arms_and_wrists(results: Results) -> list[Cell]:
    return [compute_accuracy(results), compute_accuracy(results, WRISTS)]


def _mask_labels(results: Results, masks: list[Flags]) -> Results:
    """Return `results`, scored only where each clip's `(frames, 1 or 15)` mask is true."""
    return [
        replace(result, clip=replace(result.clip, is_in_image=result.clip.is_in_image & mask))
        for result, mask in zip(results, masks, strict=True)
    ]
