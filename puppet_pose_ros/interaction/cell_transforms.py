"""The camera, the robot and the attention targets in the cell's frame."""

import numpy as np
from rclpy.node import Node
from std_msgs.msg import Header

from puppet_pose.arrays import Floats, Points
from puppet_pose.errors import InputError
from puppet_pose_ros.subscribers.transform_lookup import TransformLookup

_MAX_TRANSFORM_AGE = 0.2


class CellTransforms:
    """Listens to TF until it is closed. `errors` describes the latest image's failed lookups."""

    def __init__(self, node: Node, cell_frame: str) -> None:
        self._lookup, self._cell_frame = TransformLookup(node), cell_frame
        self.errors: list[str] = []

    def close(self) -> None:
        self._lookup.close()

    def locate_camera(self, header: Header) -> Floats | None:
        """Return the `(4, 4)` transform `cell_from_camera`. Call it first for each image."""
        self.errors = []
        return self._lookup_transform(header.frame_id, header)

    def locate_frame(self, frame: str, header: Header) -> Points:
        """Return the `(3,)` origin of `frame` at the image's stamp, or NaN."""
        transform = self._lookup_transform(frame, header)
        return np.full(3, np.nan) if transform is None else transform[:3, 3]

    def _lookup_transform(self, frame: str, header: Header) -> Floats | None:
        try:
            return self._lookup.lookup_transform(
                self._cell_frame, frame, header.stamp, max_age=_MAX_TRANSFORM_AGE
            )
        except InputError as error:
            self.errors.append(str(error))
            return None
