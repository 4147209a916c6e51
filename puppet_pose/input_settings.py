"""Settings that say how to interpret a camera's depth images and calibration."""

from dataclasses import dataclass

from puppet_pose.settings import Settings, declare_setting


@dataclass(frozen=True, kw_only=True)
class InputSettings(Settings):
    """Shared by the command line and by every node that reads depth or `camera_info`."""

    depth_unit: float = declare_setting(
        0.0,
        "Metres for each unit of a depth image. 0 means millimetres for integer images and metres "
        "for floating-point images.",
        limits=(0, 1),
    )
    depth_tolerance: float = declare_setting(
        0.07, "Seconds by which a depth image's stamp may differ from the image's.", limits=(0, 1)
    )
    assume_aligned_depth: bool = declare_setting(
        False, "Use depth even if its frame_id differs from the image's."
    )
    rectified: str = declare_setting(
        "auto",
        "Whether the images are rectified. auto: true if the image topic's name contains rect.",
        choices=("auto", "true", "false"),
    )
    max_principal_point_offset: float = declare_setting(
        0.2,
        "The largest distance from a calibration's principal point to the image centre, as a "
        "fraction of the image size. Raise it for cropped images.",
        limits=(0, 10),
    )


DEFAULT_INPUT_SETTINGS = InputSettings()
