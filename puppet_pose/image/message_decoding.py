"""`sensor_msgs` images and calibrations as arrays, whether they come from a bag or from rclpy."""

import struct
from typing import Any

import cv2
import numpy as np

from puppet_pose.arrays import Image
from puppet_pose.calibration import Calibration, create_camera
from puppet_pose.camera import Camera
from puppet_pose.errors import InputError
from puppet_pose.image.decompression import (
    decompress_rvl,
    decompress_still_image,
    decompress_zstd_image,
    read_zstd_header,
)
from puppet_pose.image.depth import apply_depth_unit
from puppet_pose.image.pixel_formats import (
    PIXEL_FORMATS,
    SEMI_PLANAR_ENCODINGS,
    PixelFormat,
    RawImage,
    convert_semi_planar,
    convert_to_8_bit,
    unpack_pixels,
)
from puppet_pose.input_settings import DEFAULT_INPUT_SETTINGS, InputSettings

DEPTH_FORMATS = {
    "16uc1": PixelFormat("u2", 1),
    "mono16": PixelFormat("u2", 1),
    "32fc1": PixelFormat("f4", 1),
    "64fc1": PixelFormat("f8", 1),
}
_COMPRESSED_DEPTH_HEADER = struct.Struct("<iff")


def stamp_to_seconds(header: Any) -> float:
    """Return the stamp of a `std_msgs/Header`."""
    return float(header.stamp.sec + header.stamp.nanosec / 1e9)


def get_encoding(message: Any) -> str:
    """Return the encoding of an `Image`, or of a `CompressedImage`'s source, in lower case."""
    if not hasattr(message, "format"):
        encoding = message.encoding
    elif message.format == "zstd":
        encoding = read_zstd_header(bytes(message.data)).encoding
    else:
        encoding = message.format.partition(";")[0]
    return str(encoding).strip().lower()


def decode_image(message: Any) -> tuple[Image, str]:
    """Return an `Image` or `CompressedImage` as uint8, and its channel order, "bgr" or "rgb".

    Plain 8-bit pixels are not copied. `16UC1` is read as infrared intensity.
    """
    raw = _get_raw_image(message)
    if raw is None:
        return _decode_compressed_image(message)
    encoding = get_encoding(raw)
    if encoding in SEMI_PLANAR_ENCODINGS:
        return convert_semi_planar(raw), "bgr"
    if encoding not in PIXEL_FORMATS:
        hint = ", which is for depth" if encoding in DEPTH_FORMATS else ""
        raise InputError(f"cannot track in images of the encoding {raw.encoding!r}{hint}")
    return _convert_samples(unpack_pixels(raw, PIXEL_FORMATS[encoding]), encoding)


def decode_depth(message: Any, settings: InputSettings = DEFAULT_INPUT_SETTINGS) -> Image:
    """Return a depth `Image` or `CompressedImage` as uint16 millimetres or float metres.

    Raises `InputError` if the values are implausible with `settings.depth_unit`.
    """
    raw = _get_raw_image(message)
    if raw is None:
        depth = _decode_compressed_depth(message)
    elif pixel_format := DEPTH_FORMATS.get(get_encoding(raw)):
        depth = unpack_pixels(raw, pixel_format)
    else:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {raw.encoding!r}")
    return apply_depth_unit(depth, settings.depth_unit)


def decode_calibration(info: Any) -> Calibration:
    """Return the values of a ROS 1 or ROS 2 `CameraInfo`."""
    k, d, p = (info.k, info.d, info.p) if hasattr(info, "k") else (info.K, info.D, info.P)
    return Calibration(
        matrix=tuple(map(float, k)),
        distortion=tuple(map(float, d)),
        distortion_model=info.distortion_model,
        projection=tuple(map(float, p)),
        size=(info.width, info.height),
        roi=(info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height),
        binning=(info.binning_x or 1, info.binning_y or 1),
    )


def decode_camera(
    info: Any,
    image_size: tuple[int, int],
    settings: InputSettings = DEFAULT_INPUT_SETTINGS,
    image_topic: str = "",
) -> Camera:
    """Return a `CameraInfo` as the camera of `image_topic`; equal values give the same object."""
    return create_camera(decode_calibration(info), image_size, settings, image_topic)


def _get_raw_image(message: Any) -> RawImage | None:
    """Return the uncompressed pixels, or None if the message holds an image file."""
    if not hasattr(message, "format"):
        return RawImage(*(getattr(message, name) for name in RawImage._fields))
    return decompress_zstd_image(bytes(message.data)) if message.format == "zstd" else None


def _convert_samples(samples: Image, encoding: str) -> tuple[Image, str]:
    image, pixel_format = convert_to_8_bit(samples), PIXEL_FORMATS[encoding]
    if pixel_format.conversion is not None:
        image = cv2.cvtColor(image, pixel_format.conversion)
    return image, "rgb" if encoding.startswith("rgb") else "bgr"


def _decode_compressed_image(message: Any) -> tuple[Image, str]:
    """The format is "SOURCE; CODEC compressed STORED", where STORED defaults to SOURCE."""
    if "compressedDepth" in message.format:
        raise InputError(f"cannot track in images of the format {message.format!r}, which is depth")
    try:
        samples = decompress_still_image(bytes(message.data))
    except InputError as error:
        raise InputError(f"{error} (format {message.format!r})") from error
    if samples.dtype not in (np.uint8, np.uint16):
        raise InputError(f"cannot track in {samples.dtype} images (format {message.format!r})")
    source, separator, compression = message.format.lower().partition(";")
    stored = compression.partition("compressed")[2].strip() or source.strip()
    if samples.ndim == 2 and stored.startswith("bayer") and stored in PIXEL_FORMATS:
        return _convert_samples(samples, stored)
    return convert_to_8_bit(samples), "rgb" if separator and stored.startswith("rgb") else "bgr"


def _decode_compressed_depth(message: Any) -> Image:
    data = bytes(message.data)
    has_header = "compressedDepth" in message.format
    payload = data[_COMPRESSED_DEPTH_HEADER.size :] if has_header else data
    is_rvl = "compressedDepth rvl" in message.format
    depth = decompress_rvl(payload) if is_rvl else decompress_still_image(payload)
    if depth.dtype not in (np.uint16, np.float32) or depth.ndim != 2:
        raise InputError(
            f"compressed depth must have one channel of 16 or 32 bits, but {message.format!r} "
            "does not; use the compressedDepth topic"
        )
    if has_header and get_encoding(message) == "32fc1":
        # The plugin stores scale / metres + offset, and 0 for unknown.
        _, scale, offset = _COMPRESSED_DEPTH_HEADER.unpack_from(data)
        meters: Image = scale / (np.where(depth > 0, depth, np.nan).astype(np.float32) - offset)
        return meters
    return depth
