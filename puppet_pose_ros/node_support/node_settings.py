"""The parameters that several nodes share."""

from dataclasses import dataclass

from puppet_pose.settings import Settings, declare_setting


@dataclass(frozen=True, kw_only=True)
class LifecycleSettings(Settings):
    autostart: bool = declare_setting(
        True, "Configure and activate at start, without a lifecycle manager.", live=False
    )


@dataclass(frozen=True, kw_only=True)
class CameraSettings(Settings):
    compressed: bool = declare_setting(
        False,
        "Subscribe to the image topic's /compressed, and prefer the depth topic's "
        "/compressedDepth.",
        live=False,
    )
