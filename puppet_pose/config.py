"""The tracker's user settings. Durations are seconds and lengths are body scales."""

from dataclasses import dataclass

from puppet_pose.settings import Settings, declare_setting

MAX_PEOPLE = 16
CUES = ("contour", "colour", "motion", "hand", "penalty", "evidence")
"""Each has a setting named `<cue>_weight`."""


def _declare_cue_weight(cue: str) -> float:
    return declare_setting(
        1.0, f"Multiplies the trained weight of {cue}; 0 disables it.", limits=(0, 10)
    )


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """The tracker's settings. A value out of range raises `InputError`."""

    detector: str = declare_setting(
        "blazepose",
        "The detector. fmp runs no neural network, and movenet needs movenet_path.",
        choices=("blazepose", "movenet", "fmp"),
        live=False,
    )
    model_dir: str = declare_setting(
        "",
        "A directory whose pose.tflite and search.tflite replace the packaged networks.",
        live=False,
    )
    movenet_path: str = declare_setting("", "A single-pose MoveNet .tflite file.", live=False)
    body: str = declare_setting(
        "upper", "upper: nine keypoints. full: fifteen.", choices=("upper", "full"), live=False
    )
    max_people: int = declare_setting(
        1, "How many people to track at once.", limits=(1, MAX_PEOPLE)
    )
    start: str = declare_setting(
        "automatic",
        "automatic: search for people. manual: report only the selected person.",
        choices=("automatic", "manual"),
    )
    mirrored_camera: bool = declare_setting(
        False, "Whether the camera flips its image horizontally.", live=False
    )
    detection_rate: float = declare_setting(
        15.0,
        "The maximum mean number of detections per second for one person. A higher rate is more "
        "accurate and uses more CPU. "
        "Cameras under 13 fps are exempt.",
        limits=(1, 1000),
    )
    detection_interval: float = declare_setting(
        0.3, "Seconds between detections on a person who is still.", limits=(0.01, 2)
    )
    coast_time: float = declare_setting(
        1.5,
        "Seconds for which flow alone carries a person; shorter if their colors change too.",
        limits=(0, 30),
    )
    memory_time: float = declare_setting(
        10.0, "Seconds for which a lost person keeps their id, unless selected.", limits=(0, 600)
    )
    contour_weight: float = _declare_cue_weight("the outline's match to image edges")
    colour_weight: float = _declare_cue_weight("each part's colors")
    motion_weight: float = _declare_cue_weight("movement under a limb")
    hand_weight: float = _declare_cue_weight("hand-like movement at the wrist")
    penalty_weight: float = _declare_cue_weight("the penalty for leaving the predicted position")
    evidence_weight: float = _declare_cue_weight("the detector's evidence")
    join_tolerance: float = declare_setting(
        0.15, "Part ends nearer than this, in body scales, meet halfway.", limits=(0, 2)
    )
    stagewise: bool = declare_setting(
        True, "Whether a side view estimates the near limbs before the far ones."
    )
