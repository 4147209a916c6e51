"""The outputs of `track`: pose files, overlays and a window."""

import argparse
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from puppet_pose.arrays import Image
from puppet_pose.cli.viewer import Viewer
from puppet_pose.drawing import draw_poses
from puppet_pose.errors import InputError
from puppet_pose.files.output_staging import OutputStaging
from puppet_pose.files.pose_writer import FrameResult, PoseWriter, get_output_files
from puppet_pose.files.recorded_frame import Recording

if TYPE_CHECKING:
    from puppet_pose.files.overlay_writer import OverlayWriter


class TrackOutputs:
    """Checks every path at once, but creates no file before the first result.

    Earlier outputs are replaced when the block ends normally or by an interrupt.
    """

    def __init__(self, options: argparse.Namespace, recording: Recording) -> None:
        other_inputs = filter(None, (options.init, options.config, options.calibration))
        self._staging = OutputStaging((*recording.files, *other_inputs))
        self._stack = ExitStack()
        self._has_outline = options.outline
        self._has_poses = False
        self._pose_paths = [
            self._staging.add_output(path, get_output_files) for path in dict.fromkeys(options.out)
        ]
        self._pose_writers: list[PoseWriter] = []
        self._overlay_writers = [
            self._stack.enter_context(self._create_overlay_writer(path, recording))
            for path in dict.fromkeys(options.overlay)
        ]
        self.viewer = None
        if options.show:
            self.viewer = self._stack.enter_context(closing(Viewer(options.input)))

    def open_pose_files(self, provenance: Mapping[str, Any]) -> None:
        self._pose_writers = [
            self._stack.enter_context(PoseWriter(path, provenance)) for path in self._pose_paths
        ]

    def write_frame(self, result: FrameResult, image: Image) -> None:
        """Write one frame to every output. It may draw on `image`."""
        self._has_poses |= bool(result.poses)
        for pose_writer in self._pose_writers:
            pose_writer.write_frame(result)
        if self._overlay_writers or self.viewer:
            image = image if image.flags.writeable else image.copy()
            draw_poses(image, result.poses, outline=self._has_outline)
        for overlay_writer in self._overlay_writers:
            overlay_writer.write_frame(image)
        if self.viewer:
            self.viewer.show_image(image, result.stamp)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: Any) -> None:
        is_successful = False
        try:
            self._stack.__exit__(error_type, *details)
            is_successful = not error_type or (error_type is KeyboardInterrupt and self._has_poses)
        finally:
            if is_successful:
                self._staging.commit()
            elif not self._has_poses:
                self._staging.discard()
            if staged_files := self._staging.staged_files:
                names = ", ".join(map(str, staged_files))
                print(f"Earlier outputs are unchanged. This run's are in {names}.", file=sys.stderr)

    def _create_overlay_writer(self, path: Path, recording: Recording) -> "OverlayWriter":
        from puppet_pose.files import overlay_writer

        overlay_writer.check_overlay_suffix(path)
        if path.suffix.lower() in overlay_writer.IMAGE_SUFFIXES and recording.frame_count != 1:
            raise InputError(f"{path} can hold only one frame; name an .mp4 file")
        return overlay_writer.OverlayWriter(self._staging.add_output(path), recording.fps)
