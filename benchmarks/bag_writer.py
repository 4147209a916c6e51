"""Writing bags of camera messages without ROS, for the benchmarks and the tests."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from puppet_pose.arrays import Floats, Image

_FFMPEG_PACKET = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket"
_COMPRESSED_VIDEO = "foxglove_msgs/msg/CompressedVideo"
_VIDEO_FIELDS = {
    _FFMPEG_PACKET: "std_msgs/Header header, int32 width, int32 height, string encoding, "
    "uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    _COMPRESSED_VIDEO: "builtin_interfaces/Time timestamp, string frame_id, uint8[] data, "
    "string format",
}


def encode_packets(
    images: Iterable[Image], encoder_name: str, keyframe_interval: int
) -> list[bytes]:
    """Return BGR images as one video packet each, as a camera's low-latency encoder makes them."""
    encoder: Any = av.CodecContext.create(encoder_name, "w")
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, 30)
    parameters = f"keyint={keyframe_interval}:min-keyint={keyframe_interval}:scenecut=0"
    encoder.options = {"tune": "zerolatency", "preset": "veryfast"} | (
        {"x265-params": f"{parameters}:log-level=none:open-gop=0"}
        if encoder_name == "libx265"
        else {"x264-params": parameters}
    )
    packets = []
    for index, image in enumerate(images):
        if not encoder.is_open:
            encoder.height, encoder.width = image.shape[:2]
        frame = av.VideoFrame.from_ndarray(image, "bgr24")
        frame.pts = index
        packets += encoder.encode(frame)
    return [bytes(packet) for packet in packets + encoder.encode(None)]


class BagWriter:
    """Writes a bag whose `storage` is "mcap", "sqlite3" or "ros1".

    `fields` replace a message's own. They may also give its `frame_id`, the recorder's
    `receive_time`, and `edit_data`, a function that changes the serialized bytes.
    """

    def __init__(self, path: Path, storage: str, *, compression: str | None = None) -> None:
        """`compression` is rosbag2's mode: "file", "message" or "storage"."""
        self._is_ros1 = storage == "ros1"
        self._typestore = get_typestore(Stores.ROS1_NOETIC if self._is_ros1 else Stores.ROS2_JAZZY)
        for name, fields in _VIDEO_FIELDS.items():
            self._typestore.register(get_types_from_msg(fields.replace(", ", "\n"), name))
        self._connections: dict[str, Any] = {}
        self._writer: Any
        if self._is_ros1:
            self._writer = rosbag1.Writer(path)
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            self._writer = rosbag2.Writer(path, version=9, storage_plugin=plugin)
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            self._writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)

    def write_image(
        self, topic: str, stamp: float, image: Image, encoding: str, **fields: Any
    ) -> None:
        layout = {"height": image.shape[0], "width": image.shape[1], "step": image[0].nbytes}
        pixels = {"data": image.ravel().view(np.uint8), "encoding": encoding, "is_bigendian": 0}
        self._write_message(topic, stamp, "sensor_msgs/msg/Image", layout | pixels | fields)

    def write_compressed_image(
        self, topic: str, stamp: float, data: bytes, format_name: str, **fields: Any
    ) -> None:
        fields |= {"format": format_name, "data": np.frombuffer(data, np.uint8)}
        self._write_message(topic, stamp, "sensor_msgs/msg/CompressedImage", fields)

    def write_ffmpeg_packet(
        self, topic: str, stamp: float, data: bytes, encoding: str, **fields: Any
    ) -> None:
        unused = dict.fromkeys(("width", "height", "pts", "flags", "is_bigendian"), 0)
        fields |= {"encoding": encoding, "data": np.frombuffer(data, np.uint8)}
        self._write_message(topic, stamp, _FFMPEG_PACKET, unused | fields)

    def write_compressed_video(
        self, topic: str, stamp: float, data: bytes, format_name: str, **fields: Any
    ) -> None:
        fields |= {"format": format_name, "data": np.frombuffer(data, np.uint8)}
        self._write_message(topic, stamp, _COMPRESSED_VIDEO, fields)

    def write_camera_info(self, topic: str, stamp: float, matrix: Floats, **fields: Any) -> None:
        arrays = {"k": matrix.ravel(), "d": np.zeros(5), "r": np.zeros(9), "p": np.zeros(12)}
        arrays = {name.upper() if self._is_ros1 else name: item for name, item in arrays.items()}
        roi = self._typestore.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        defaults = dict.fromkeys(("height", "width", "binning_x", "binning_y"), 0)
        fields = {**defaults, **arrays, "roi": roi, "distortion_model": "", **fields}
        self._write_message(topic, stamp, "sensor_msgs/msg/CameraInfo", fields)

    def add_silent_topic(self, topic: str, message_type: str, definition: str = "") -> None:
        """Add a topic with no messages. A type that is not standard needs its `definition`."""
        extra = {"msgdef": definition, "rihs01": f"RIHS01_{'0' * 64}"} if definition else {}
        self._writer.add_connection(topic, message_type, typestore=self._typestore, **extra)

    def __enter__(self) -> Self:
        self._writer.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._writer.close()

    def _write_message(
        self, topic: str, stamp: float, message_type: str, fields: dict[str, Any]
    ) -> None:
        store, frame_id = self._typestore, fields.pop("frame_id", "camera")
        receive_time, edit_data = fields.pop("receive_time", stamp), fields.pop("edit_data", bytes)
        time = store.types["builtin_interfaces/msg/Time"](*divmod(round(stamp * 1e9), 10**9))
        if message_type == _COMPRESSED_VIDEO:
            fields |= {"timestamp": time, "frame_id": frame_id}
        else:
            sequence = {"seq": 0} if self._is_ros1 else {}
            header_type = store.types["std_msgs/msg/Header"]
            fields["header"] = header_type(**sequence, stamp=time, frame_id=frame_id)
        if topic not in self._connections:
            connection = self._writer.add_connection(topic, message_type, typestore=store)
            self._connections[topic] = connection
        serialize = store.serialize_ros1 if self._is_ros1 else store.serialize_cdr
        data = edit_data(bytes(serialize(store.types[message_type](**fields), message_type)))
        self._writer.write(self._connections[topic], round(receive_time * 1e9), data)
