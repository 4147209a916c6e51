"""Which of a bag's topics are the image, its depth and its calibration."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from puppet_pose.errors import InputError
from puppet_pose.image.depth_pairing import check_depth_alignment
from puppet_pose.image.message_decoding import DEPTH_FORMATS, decode_calibration, get_encoding
from puppet_pose.input_settings import InputSettings

CAMERA_INFO_TYPE = "sensor_msgs/msg/CameraInfo"
NO_TOPIC = "none"

_TRANSPORTS = ("", "/zstd", "/compressedDepth", "/compressed", "/ffmpeg", "/foxglove")
"""image_transport's topic suffixes, with the lossless ones first."""
_INFRARED_NAME = re.compile(
    r"(?<![a-z])(ir|infra(red)?|thermal|amplitude|intensity|confidence)(?![a-z])", re.IGNORECASE
)
_DEVICE_NAME = re.compile(r"depth_?(ai|cam|sensor)")
_ALIGNED_NAME = re.compile("aligned|registered|to_rgb|to_color")
_REALSENSE_VIEWER_NAME = re.compile(r"/device_\d+/sensor_\d+/")
_FOCAL_LENGTH_TOLERANCE = 0.03


class VideoPacket(NamedTuple):
    """A message that holds one packet of a video stream."""

    header: Any
    encoding: str
    """The name of the codec or of its encoder."""
    data: Any


class TopicRequest(NamedTuple):
    """The topics that the user named. None asks for an automatic choice."""

    image: str | None = None
    depth: str | None = None
    camera_info: str | None = None


@dataclass(frozen=True)
class TopicChoice:
    """The topics to read; a name is empty where there is none."""

    image: str
    depth: str
    camera_info: str
    notes: tuple[str, ...]

    @property
    def by_role(self) -> dict[str, str]:
        roles = {"image": self.image, "depth": self.depth, "camera_info": self.camera_info}
        return {role: name for role, name in roles.items() if name}


def choose_topics(
    first_messages: Mapping[str, Any], request: TopicRequest, settings: InputSettings
) -> TopicChoice:
    """Choose the topics that `request` leaves open. A silent topic's first message is None."""
    catalog = _TopicCatalog(first_messages, settings)
    image = catalog.choose_image(request.image)
    depth, depth_notes = catalog.choose_depth(request.depth, image)
    camera_info, info_notes = catalog.find_camera_info(image), list[str]()
    if request.camera_info:
        camera_info, info_notes = catalog.resolve_name(request.camera_info, catalog.camera_infos)
    names = ", ".join(filter(None, (image, depth, camera_info)))
    return TopicChoice(image, depth, camera_info, (f"Reading {names}.", *depth_notes, *info_notes))


class _TopicCatalog:
    def __init__(self, first_messages: Mapping[str, Any], settings: InputSettings) -> None:
        self._settings = settings
        self._silent = [name for name, message in first_messages.items() if message is None]
        self._messages = {name: item for name, item in first_messages.items() if item is not None}
        self.camera_infos = [name for name, item in self._messages.items() if hasattr(item, "roi")]
        self._images = [name for name in self._messages if name not in self.camera_infos]
        # Each stream is represented by its best transport.
        streams: dict[str, str] = {}
        for name in sorted(self._images, key=self._rank_transport):
            streams.setdefault(_split_transport(name)[0], name)
        self._streams = sorted(streams.values())

    def resolve_name(self, requested: str, names: list[str]) -> tuple[str, list[str]]:
        """Return the topic that the user means, and a note if it has no messages."""
        if requested == NO_TOPIC:
            return "", []
        matches = [name for name in names if name.strip("/") == requested.strip("/")] or [
            name
            for name in self._streams
            if name in names and _split_transport(name)[0].strip("/") == requested.strip("/")
        ]
        if matches:
            return matches[0], []
        if requested.strip("/") in (name.strip("/") for name in self._silent):
            return "", [f"{requested} has no readable message, so it is not used."]
        raise InputError(
            f"the bag has no such messages on {requested}; "
            f"it has them on {', '.join(names) or 'no topic'}"
        )

    def choose_image(self, requested: str | None) -> str:
        if requested:
            image, notes = self.resolve_name(requested, self._images)
            if not image:
                raise InputError(f"--topic must name an image topic. {' '.join(notes)}".strip())
            return image
        candidates = [name for name in self._streams if not self._is_depth(name)]
        if not candidates:
            others = f"; --topic can name one of {', '.join(self._images)}" if self._images else ""
            raise InputError(f"the bag has no color or grey image topic with messages{others}")
        best_rank = min(map(self._rank_image, candidates))
        return _get_only([n for n in candidates if self._rank_image(n) == best_rank], "--topic")

    def choose_depth(self, requested: str | None, image: str) -> tuple[str, list[str]]:
        if requested:
            depth, notes = self.resolve_name(requested, self._images)
            # The user's word outranks the frame ids, but not a different lens.
            if depth and (reason := self._compare_lenses(image, depth)):
                return "", [f"{depth} is not used: {reason}."]
            return depth, notes
        depths = [name for name in self._streams if name != image and self._is_depth(name)]
        reasons = {name: self._find_misalignment(image, name) for name in depths}
        if aligned := [name for name in depths if not reasons[name]]:
            preferred = [name for name in aligned if _ALIGNED_NAME.search(name)]
            return _get_only(preferred or aligned, "--depth-topic"), []
        for name in (*self._streams, *self._silent):
            if name != image and name not in reasons and _has_depth_name(name):
                is_silent = name in self._silent
                reasons[name] = "it has no messages" if is_silent else "it is not 16UC1 or 32FC1"
        return "", [f"{name} is not used: {reason}." for name, reason in reasons.items()]

    def find_camera_info(self, image: str) -> str:
        """Return the nearest `camera_info` that is beside `image` or has its frame id."""
        namespace = _split_transport(image)[0].split("/")[:-1]
        if _REALSENSE_VIEWER_NAME.match(image):
            namespace[-1] = "info"
        frame_id = self._get_frame_id(image)

        def rank_camera_info(name: str) -> tuple[bool, bool, int]:
            is_sibling = name.split("/")[:-1] == namespace
            has_same_frame = self._get_frame_id(name) == frame_id
            return is_sibling, has_same_frame, len(set(name.split("/")) & set(namespace))

        candidates = [name for name in self.camera_infos if any(rank_camera_info(name)[:2])]
        return max(candidates, key=rank_camera_info, default="")

    def _get_frame_id(self, name: str) -> str:
        return str(self._messages[name].header.frame_id)

    def _get_encoding(self, name: str) -> str:
        try:
            return get_encoding(self._messages[name])
        except InputError:
            return ""

    def _rank_transport(self, name: str) -> tuple[bool, int]:
        """Recording every topic also records empty compressedDepth messages for color."""
        return not len(self._messages[name].data), _TRANSPORTS.index(_split_transport(name)[1])

    def _rank_image(self, name: str) -> tuple[bool, bool]:
        """Color comes before grey and infrared, and those before colorized depth."""
        is_grey = self._get_encoding(name).startswith(("mono", "8uc1", "16uc1"))
        return _has_depth_name(name), is_grey or bool(_INFRARED_NAME.search(name))

    def _is_depth(self, name: str) -> bool:
        encoding = self._get_encoding(name)
        if encoding in ("mono16", "png"):
            return _has_depth_name(name) or name.endswith("/compressedDepth")
        return encoding in DEPTH_FORMATS and (
            _has_depth_name(name) or not _INFRARED_NAME.search(name)
        )

    def _find_misalignment(self, image: str, depth: str) -> str:
        """Return why `depth` is not aligned with `image`, or an empty string."""
        try:
            frame_ids = self._get_frame_id(image), self._get_frame_id(depth)
            check_depth_alignment(*frame_ids, self._settings)
        except InputError as error:
            return str(error)
        return self._compare_lenses(image, depth)

    def _compare_lenses(self, image: str, depth: str) -> str:
        """Return why the two streams have different lenses, or an empty string."""
        if self._settings.assume_aligned_depth:
            return ""
        if _REALSENSE_VIEWER_NAME.match(depth):
            return "RealSense Viewer records depth that is not aligned"
        infos = [self._messages.get(self.find_camera_info(name)) for name in (image, depth)]
        calibrations = [decode_calibration(info) for info in infos if info is not None]
        focal_lengths = [item.matrix[0] / item.size[0] for item in calibrations if item.size[0]]
        if len(focal_lengths) < 2 or not all(focal_lengths):
            return ""
        if math.isclose(*focal_lengths, rel_tol=_FOCAL_LENGTH_TOLERANCE):
            return ""
        return "its camera_info has another field of view than the image's, so it is not aligned"


def _has_depth_name(name: str) -> bool:
    """Return whether the name's last stream is depth, unlike in `/depth_camera/ir/image`."""
    base_name = _DEVICE_NAME.sub("", _split_transport(name)[0].lower())
    _, separator, tail = base_name.rpartition("depth")
    namespaces = tail.partition("/")[2]
    has_later_stream = _INFRARED_NAME.search(namespaces) or re.search("colou?r|rgb", namespaces)
    return bool(separator) and not has_later_stream and not name.endswith("camera_info")


def _split_transport(name: str) -> tuple[str, str]:
    """Return a topic's base name and its image_transport suffix."""
    suffix = max((suffix for suffix in _TRANSPORTS if name.endswith(suffix)), key=len)
    return name.removesuffix(suffix), suffix


def _get_only(names: list[str], option: str) -> str:
    if len(names) > 1:
        raise InputError(
            f"the bag has several suitable topics; give {option} one of {', '.join(names)}"
        )
    return names[0]
