"""Fits the weights of Ma et al.'s Eq. 9, and the confidence curve, on the tuning clips.

The tracker runs with the current weights, which are then fitted to the candidates that it scored.
The second round adds the candidates that result from the fitted weights, and gives the samples for
the confidence curve.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from puppet_pose.arrays import Flags, Floats, to_complex
from puppet_pose.config import Config
from puppet_pose.evaluation.clips import Clip, load_clip
from puppet_pose.evaluation.metrics import THRESHOLD
from puppet_pose.models.loader import Model, load_model
from puppet_pose.puppet.topology import HEAD, PART_KINDS, TORSO
from puppet_pose.refinement.coupled_layers import ScoredCandidates
from puppet_pose.refinement.local_layer import PENALTY
from puppet_pose.skeleton import ARM_JOINTS, KEYPOINT_COUNT, SHOULDERS, Joint
from puppet_pose.tracker import Tracker
from puppet_pose.tracking.confidence import compute_confidence_features
from puppet_pose.training import datasets

_KEYPOINT_COUNT = KEYPOINT_COUNT["upper"]
_ARMS = (([2, 4], [3, 4, 5]), ([3, 5], [6, 7, 8]))
"""Each arm's indices in `PARTS`, and its joints."""
_DETECTORS = {"network": "blazepose", "fmp": "fmp"}
"""The detector that represents each `TrackerParameters.name`."""
_INITIAL_WEIGHTS = np.array([2, 3, 0.5, 1, -1, 3, 0.3])
"""In the order of the cues, then the prior. The penalty's weight is the unit, and stays -1."""
_TEMPERATURE = 0.25
"""Of the softmax that replaces the selection of the best candidate."""
_REGULARIZATION = 2e-5
_CLEAN_REPEAT_COUNT = 3
"""The clean clips are few, but they resemble a robot cell, so each counts this many times."""
_CLEAN_CONFIDENCE_WEIGHT = 0.5
"""Their labels are a model's and their frames are alike, so they overstate the accuracy."""


@dataclass
class PairSamples:
    """Refinements of one pair of parts. Each has its candidates' cues and accuracies."""

    cues: list[Floats] = field(default_factory=list)
    """Each is `(candidates, 2, cues + 1)`."""
    accuracies: list[Floats] = field(default_factory=list)
    """Each is `(candidates,)`."""

    def append_refinement(
        self, scored: ScoredCandidates, accuracies: Floats, parts: list[int], joints: list[int]
    ) -> None:
        """Append the cues of `parts`, and the sum of `accuracies` over `joints`."""
        self.cues.append(scored.cues[:, parts].transpose(2, 1, 0))
        self.accuracies.append(accuracies[:, joints].sum(axis=1))


@dataclass
class ConfidenceSamples:
    """Visible arm joints, with one array for each frame."""

    features: list[Floats] = field(default_factory=list)
    is_correct: list[Flags] = field(default_factory=list)
    weights: list[Floats] = field(default_factory=list)


def train_cue_weights(data_directory: Path, rng: np.random.Generator) -> Model:
    """Return the cue weights and the confidence curve, for networks and for FMP."""
    tuning_clips = [load_clip(path) for path in datasets.tune_clips(data_directory, held_out=True)]
    clean_clips = [load_clip(path) for path in datasets.list_clean_clips(data_directory)]
    model: Model = {}
    for name, detector in _DETECTORS.items():
        tracker = Tracker(Config(detector=detector))
        weights = np.tile(_INITIAL_WEIGHTS[:, None], len(PART_KINDS))
        trunk, arms = PairSamples(), PairSamples()
        # FMP too seldom finds the person for an automatic start to give enough samples.
        for is_manual in (True, detector == "fmp"):
            load_model("cue_weights")[name] = weights
            joints = ConfidenceSamples()
            for clip in tuning_clips + clean_clips:
                _collect_samples(tracker, clip, is_manual, clip in clean_clips, trunk, arms, joints)
            (torso, head), (upper, lower) = fit_pair_weights(trunk), fit_pair_weights(arms)
            weights = np.column_stack([head, torso, upper, lower, upper, lower])
        model |= {name: weights, f"{name}_confidence": fit_confidence_curve(joints)}
    return model


def fit_pair_weights(samples: PairSamples) -> Floats:
    """Return the `(2, cues + 1)` weights that maximize the accuracy of a softmax selection."""
    counts = np.array([len(accuracies) for accuracies in samples.accuracies])
    is_candidate = np.arange(counts.max()) < counts[:, None]
    initial_weights = np.tile(_INITIAL_WEIGHTS, 2)
    cues = np.zeros((*is_candidate.shape, len(initial_weights)))
    cues[is_candidate] = np.concatenate(samples.cues).reshape(counts.sum(), -1)
    accuracies = np.zeros(is_candidate.shape)
    accuracies[is_candidate] = np.concatenate(samples.accuracies)

    def compute_loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits = np.where(is_candidate, cues @ weights / _TEMPERATURE, -np.inf)
        probabilities = softmax(logits, axis=1)
        expected = (probabilities * accuracies).sum(axis=1, keepdims=True)
        gradient = np.tensordot(probabilities * (accuracies - expected), cues, 2)
        deviation = weights - initial_weights
        return (
            _REGULARIZATION * deviation @ deviation - expected.mean(),
            2 * _REGULARIZATION * deviation - gradient / (_TEMPERATURE * len(cues)),
        )

    bounds = [(-1, -1) if cue == PENALTY else (0, None) for cue in range(len(_INITIAL_WEIGHTS))]
    result = minimize(
        compute_loss_and_gradient, initial_weights, jac=True, bounds=bounds * 2, tol=1e-10
    )
    weights: Floats = result.x.reshape(2, -1)
    return weights


def fit_confidence_curve(samples: ConfidenceSamples) -> Floats:
    """Return the logistic coefficients that predict whether a joint is correct."""
    regression = LogisticRegression(fit_intercept=False).fit(
        np.vstack(samples.features), np.hstack(samples.is_correct), np.hstack(samples.weights)
    )
    coefficients: Floats = regression.coef_[0]
    return coefficients


def _collect_samples(
    tracker: Tracker,
    clip: Clip,
    is_manual: bool,
    is_clean: bool,
    trunk: PairSamples,
    arms: PairSamples,
    joints: ConfidenceSamples,
) -> None:
    """Track `clip`, and append its samples to `trunk`, `arms` and `joints`."""
    tracker.reset()
    previous: ScoredCandidates | None = None
    for index, image in enumerate(clip.read_images()):
        labels = clip.labels[index, :_KEYPOINT_COUNT]
        if is_manual and index == 0:
            tracker.initialize(image, labels)
        if not (poses := tracker.update(image, float(clip.stamps[index]))):
            continue
        state, tolerance = tracker.tracks[0].state, THRESHOLD * clip.torso_lengths[index]
        is_labelled = clip.is_in_image[index, :_KEYPOINT_COUNT]
        rows = ARM_JOINTS[(is_labelled & ~poses[0].occluded)[ARM_JOINTS]]
        joints.features.append(compute_confidence_features(state)[rows])
        joints.is_correct.append(abs(to_complex(poses[0].keypoints - labels))[rows] <= tolerance)
        joints.weights.append(np.full(len(rows), _CLEAN_CONFIDENCE_WEIGHT if is_clean else 1.0))

        scored = state.coupled_layers.scored_candidates
        if scored is not None and scored is not previous:
            previous, errors = scored, np.abs(scored.candidates - to_complex(labels)) / tolerance
            # A smooth step at the threshold, plus a term that rewards precision below it.
            accuracies = np.where(is_labelled, 0.7 / (1 + errors**6) + 0.3 / (1 + 4 * errors**2), 0)
            for _ in range(_CLEAN_REPEAT_COUNT if is_clean else 1):
                trunk.append_refinement(scored, accuracies, [TORSO, HEAD], [Joint.FACE, *SHOULDERS])
                for parts, arm_joints in _ARMS:
                    arms.append_refinement(scored, accuracies, parts, arm_joints)
