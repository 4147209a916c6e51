"""The image sets that the networks train on, and one image with the labels of its set."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from puppet_pose.arrays import Floats, Image


@dataclass(frozen=True)
class ImageSet:
    """How one directory of the data is used."""

    max_side: int
    """Larger images are reduced to this many pixels."""
    scene_weight: float
    """The relative sampling probability of one image, for the search network."""
    person_weight: float
    """The relative sampling probability of one person, for the pose network."""
    teacher_weight: float = 0.0
    """The same for the teacher."""
    is_coco: bool = False
    """Whether the keypoint flags say what is out of view and what is hidden, as COCO's do."""
    is_complete: bool = False
    """Whether everyone prominent has keypoints or a box, so that the rest is background."""
    is_noisy: bool = False
    """Whether the teacher's keypoints are more precise than the labels."""
    scene_zoom: float = 1.0
    """Below 1 for images that are cropped tightly around one person."""


IMAGE_SETS = {
    "scenes": ImageSet(640, 4.5, 2.0, 1.8, is_coco=True, is_complete=True),
    "small_scenes": ImageSet(256, 1.8, 1.3, 1.0, is_coco=True, is_complete=True),
    "people": ImageSet(640, 1.0, 2.0, 1.8, is_coco=True, scene_zoom=0.55),
    "presenters": ImageSet(448, 0.3, 0.6, 0.3, is_complete=True),
    "sports": ImageSet(256, 0.35, 0.5, 0.35, is_noisy=True, scene_zoom=0.55),
    "lsp": ImageSet(256, 0.2, 0.5, 0.5, scene_zoom=0.55),
    "clips": ImageSet(320, 0.5, 0.7, is_noisy=True),
    "backgrounds": ImageSet(448, 7.0, 0.0, is_complete=True),
    "hard_hats": ImageSet(416, 2.5, 1.3),
    "actions": ImageSet(400, 1.2, 1.2),
}


@dataclass(frozen=True, kw_only=True, eq=False)
class SourceImage:
    """An image and its labels. Coordinates are pixels of the image at `size`."""

    set_name: str
    name: str
    size: tuple[int, int]
    """Width and height."""
    read_pixels: Callable[[], Image]
    """Returns RGB."""
    is_held_out: bool = False
    keypoints: Floats = field(default_factory=lambda: np.zeros((0, 17, 3)))
    """`(people, 17, 3)` in COCO's order: x, y and 0 (unlabelled), 1 (hidden) or 2 (visible)."""
    person_boxes: Floats | None = None
    """`(people, 4)`: left, top, right and bottom of the people in `keypoints`."""
    ignore_boxes: Floats = field(default_factory=lambda: np.zeros((0, 4)))
    """`(boxes, 4)`: regions that may contain people without keypoints."""

    @property
    def image_set(self) -> ImageSet:
        return IMAGE_SETS[self.set_name]
