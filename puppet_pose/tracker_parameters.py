"""The tuned defaults that depend on the detector. Durations are seconds, lengths body scales."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TrackerParameters:
    """The defaults suit a neural network. A detector overrides them with `tracker_parameters`."""

    name: str = "network"
    """The key of the fitted arrays in the `cue_weights` model."""
    confidence_exponent: float = 1.0
    """Joint confidences are raised to this power; above 1 for a detector that repeats errors."""
    detection_variance: float = 0.065
    """The variance that a joint may accumulate before a detection is requested."""
    support_exponent: float = 8.0
    """The local layer runs between detections for joints whose support to this power is high.

    Colors that were learned on a limb with low support often belong to the background.
    """
    supported_drift_gain: float = 3.0
    """The extra weight of such joints' variance toward a request, since a detection corrects it."""
    head_vote_rate: float = 2.0
    """The weight of the head yaw in the left/right belief, per second."""
    use_hand_templates: bool = False
    """Whether hidden hands are recovered by template matching."""
    search_size: int = 480
    """The longest side of a search image, in pixels."""
    searches_everyone: bool = False
    """Whether one search proposes every person. If not, tracked people are painted over."""
    search_score_weight: float = 0.0
    """The weight of a proposal's log-odds in the score that confirms its track."""


def get_tracker_parameters(detector: object) -> TrackerParameters:
    """Return the `tracker_parameters` attribute of `detector`, or the defaults if it has none."""
    return getattr(detector, "tracker_parameters", TrackerParameters())
