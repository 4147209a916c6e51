"""The parameters of `tracker_node`, besides those of `puppet_pose.Config`."""

from dataclasses import dataclass

from puppet_pose.settings import Settings, declare_setting


@dataclass(frozen=True, kw_only=True)
class TrackerNodeSettings(Settings):
    helpers: bool = declare_setting(
        False, "Use flow_node and redetector_node when they run.", live=False
    )
    flow_patience: float = declare_setting(
        0.08,
        "Seconds to wait for flow_node before the tracker computes the flow itself.",
        limits=(0, 1),
    )
    detection_wait: float = declare_setting(
        0.1,
        "Seconds to wait for redetector_node. A later response is applied to a later image.",
        limits=(0, 1),
    )
    history: float = declare_setting(
        2.0, "Seconds of images kept in memory for initialize_pose's stamp.", limits=(0, 60)
    )
    outline: bool = declare_setting(False, "Draw the puppet's outline in markers and debug_image.")
