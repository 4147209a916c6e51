"""Conversion of raw pixel buffers to the tracker's 8 bits a channel."""

from typing import NamedTuple

import cv2
import numpy as np

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError
from puppet_pose.image.frame import MAX_SIDE

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER_CONVERSIONS = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_CHANNEL_COUNTS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}


class PixelFormat(NamedTuple):
    """The memory layout of an interleaved encoding."""

    dtype: str
    channel_count: int
    conversion: int | None = None
    """The `cv2.cvtColor` code that gives BGR, if one is needed."""


PIXEL_FORMATS = {
    **{
        f"{name}{8 * size}": PixelFormat(f"u{size}", count)
        for name, count in _CHANNEL_COUNTS.items()
        for size in (1, 2)
    },
    **{
        f"{8 * size}uc{count}": PixelFormat(f"u{size}", count)
        for count in (1, 3, 4)
        for size in (1, 2)
    },
    **{
        f"bayer_{pattern}{8 * size}": PixelFormat(f"u{size}", 1, conversion)
        for pattern, conversion in _BAYER_CONVERSIONS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(("yuv422", "uyvy"), PixelFormat("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), PixelFormat("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
}
"""By `sensor_msgs` encoding, in lower case."""
SEMI_PLANAR_ENCODINGS = ("nv12", "nv21", "nv24")

# ITU-R BT.601 with limited range, which OpenCV uses for the other YUV encodings.
_BGR_FROM_YUV = np.array([[1.164, 2.018, 0], [1.164, -0.391, -0.813], [1.164, 0, 1.596]])
_BGR_FROM_YUV_AFFINE = np.c_[_BGR_FROM_YUV, -_BGR_FROM_YUV @ (16, 128, 128)]

_HIGHLIGHT_QUANTILE = 0.99
_HIGHLIGHT_LEVEL = 200
_MIN_SHIFTED_SATURATION = 0xFFC0
"""The largest 10-bit value, shifted into the high bits of 16."""


class RawImage(NamedTuple):
    """The fields of `sensor_msgs/Image` that describe its pixels."""

    width: int
    height: int
    step: int
    is_bigendian: bool
    encoding: str
    data: bytes


def check_image_size(width: int, height: int) -> None:
    """Raise `InputError` if a side is below 2 pixels or above `MAX_SIDE`."""
    if not 2 <= min(width, height) <= max(width, height) <= MAX_SIDE:
        raise InputError(
            f"the image is {width}x{height}, but its sides must be from 2 to {MAX_SIDE} pixels"
        )


def unpack_pixels(raw: RawImage, pixel_format: PixelFormat) -> Image:
    """Return the samples in native byte order. Unpadded native data is not copied."""
    check_image_size(raw.width, raw.height)
    stored_dtype = np.dtype(pixel_format.dtype).newbyteorder(">" if raw.is_bigendian else "<")
    row_size = raw.width * pixel_format.channel_count * stored_dtype.itemsize
    data = np.frombuffer(raw.data, np.uint8)
    if raw.step < row_size:
        raise InputError(
            f"{_describe_image(raw)} needs a step of at least {row_size} bytes, not {raw.step}"
        )
    if data.size != raw.step * raw.height:
        raise InputError(
            f"{_describe_image(raw)} with step {raw.step} needs {raw.step * raw.height} bytes, "
            f"not {data.size}"
        )
    if pixel_format.channel_count == 2 and raw.width % 2:
        raise InputError(f"the width of {_describe_image(raw)} must be even")
    rows = np.ascontiguousarray(data.reshape(raw.height, raw.step)[:, :row_size])
    samples = rows.view(stored_dtype).astype(pixel_format.dtype, copy=False)
    return (
        samples if pixel_format.channel_count == 1 else samples.reshape(raw.height, raw.width, -1)
    )


def convert_semi_planar(raw: RawImage) -> Image:
    """Return an NV12, NV21 or NV24 image as BGR."""
    check_image_size(raw.width, raw.height)
    encoding, width, height = raw.encoding.lower(), raw.width, raw.height
    if encoding != "nv24" and (width % 2 or height % 2):
        raise InputError(f"the width and height of {_describe_image(raw)} must be even")
    data = np.frombuffer(raw.data, np.uint8)
    row_count = 3 * height if encoding == "nv24" else 3 * height // 2
    # Drivers set `step` either to the luma plane's stride or to the data size over the height.
    stride, remainder = divmod(data.size, row_count)
    if remainder or stride < width or raw.step < stride:
        raise InputError(
            f"{_describe_image(raw)} with step {raw.step} needs "
            f"{max(raw.step, width) * row_count} bytes, not {data.size}"
        )
    rows = data.reshape(row_count, stride)
    if encoding == "nv24":
        chroma = rows[height:].reshape(height, stride, 2)[:, :width]
        return cv2.transform(np.dstack([rows[:height, :width], chroma]), _BGR_FROM_YUV_AFFINE)
    conversion = cv2.COLOR_YUV2BGR_NV12 if encoding == "nv12" else cv2.COLOR_YUV2BGR_NV21
    return cv2.cvtColor(rows[:, :width], conversion)


def convert_to_8_bit(image: Image) -> Image:
    """Return a 16-bit image as uint8, and an 8-bit image unchanged.

    Many sensors fill only the low bits, so the gain follows the image's highlights. It ignores
    saturated and isolated bright pixels, and it changes continuously with the brightness.
    """
    if image.dtype == np.uint8:
        return image
    # An odd stride visits every color of a Bayer pattern.
    stride = min(image.shape[:2]) // 64 | 1
    samples = image[::stride, ::stride].ravel()
    peak = int(samples.max())
    is_saturated = peak >= _MIN_SHIFTED_SATURATION or (peak + 1).bit_count() == 1
    if is_saturated and samples.min() < peak:
        samples = samples[samples < peak]
    index = int(_HIGHLIGHT_QUANTILE * samples.size)
    highlight = max(int(np.partition(samples, index)[index]), 1)
    return cv2.convertScaleAbs(image, alpha=min(max(_HIGHLIGHT_LEVEL / highlight, 1 / 256), 1))


def convert_to_bgr(image: Image, channels: str) -> Image:
    """Return a grey, color or color-and-alpha image, whose order is `channels`, as BGR."""
    channel_count = image.shape[2] if image.ndim == 3 else 1
    if channel_count == 1:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    if channels == "rgb":
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR if channel_count == 3 else cv2.COLOR_RGBA2BGR)
    return image if channel_count == 3 else cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)


def _describe_image(raw: RawImage) -> str:
    return f"a {raw.width}x{raw.height} {raw.encoding} image"
