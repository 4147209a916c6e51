"""The payloads of image_transport's plugins. Each checks the stated size before it allocates."""

import contextlib
import io
import struct
import zlib

import cv2
import numpy as np

from puppet_pose.arrays import Image, Indices
from puppet_pose.errors import InputError
from puppet_pose.image.pixel_formats import RawImage, check_image_size

MAX_COMPRESSED_PIXEL_COUNT = 2**26
"""67 megapixels. A message of under 1 MB can otherwise expand to gigabytes."""
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_MAX_BYTES_PER_PIXEL = 8
_MAX_ROW_PADDING = 4096
_RVL_HEADER = struct.Struct("<II")
_RVL_MAX_NIBBLES = 10
_ZSTD_HEADER = struct.Struct("<IIBII")


def decompress_still_image(data: bytes) -> Image:
    """Return a JPEG, PNG, TIFF or WebP with its stored type, in OpenCV's channel order."""
    check_compressed_size(*_read_still_image_size(data))
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    except cv2.error:
        image = None
    if image is None:
        raise InputError("the compressed image is damaged or truncated")
    return image


def decompress_rvl(data: bytes) -> Image:
    """Return a uint16 image from compressed_depth_image_transport's RVL format.

    After the size come variable-length integers: a count of zero pixels, a count of nonzero
    pixels and the zigzag-coded difference of each from the previous one, repeatedly.
    """
    if len(data) < _RVL_HEADER.size + 4:
        raise InputError(f"the RVL image has only {len(data)} bytes")
    width, height = _RVL_HEADER.unpack_from(data)
    check_compressed_size(width, height)
    values = _decode_variable_length_integers(data[_RVL_HEADER.size :])

    count_indices, position, pixel_count, value_view = [], 0, 0, values.data
    while pixel_count < width * height and position + 1 < values.size:
        count_indices.append(position)
        nonzero_count = value_view[position + 1]
        pixel_count += value_view[position] + nonzero_count
        position += 2 + nonzero_count
    if pixel_count != width * height or position > values.size:
        raise InputError(f"the RVL data does not hold the {width}x{height} pixels that it states")

    run_indices = np.add.outer(count_indices, (0, 1)).ravel()
    is_nonzero = np.repeat(np.tile((False, True), len(count_indices)), values[run_indices])
    zigzag = np.delete(values[:position], run_indices)
    differences = (zigzag >> 1).astype(np.uint16) ^ (zigzag.astype(np.uint16) & 1) * 0xFFFF
    image = np.zeros(width * height, np.uint16)
    image[is_nonzero] = np.cumsum(differences, dtype=np.uint16)
    return image.reshape(height, width)


def read_zstd_header(data: bytes) -> RawImage:
    """Return the image of a zstd_image_transport message, with its pixels still compressed."""
    if len(data) < _ZSTD_HEADER.size:
        raise InputError(f"the zstd image has only {len(data)} bytes")
    height, width, is_bigendian, step, encoding_size = _ZSTD_HEADER.unpack_from(data)
    start = _ZSTD_HEADER.size + encoding_size
    encoding = data[_ZSTD_HEADER.size : start][:64].decode(errors="replace")
    return RawImage(width, height, step, bool(is_bigendian), encoding, data[start:])


def decompress_zstd_image(data: bytes) -> RawImage:
    """Return the image of a zstd_image_transport message."""
    import zstandard

    raw = read_zstd_header(data)
    check_compressed_size(raw.width, raw.height)
    max_size = (_MAX_BYTES_PER_PIXEL * raw.width + _MAX_ROW_PADDING) * raw.height
    try:
        if raw.data.startswith(ZSTD_MAGIC):
            pixels = zstandard.ZstdDecompressor().stream_reader(raw.data).read(max_size)
        else:
            # Despite its name, the plugin writes gzip.
            pixels = zlib.decompressobj(16 + zlib.MAX_WBITS).decompress(raw.data, max_size)
    except (zlib.error, zstandard.ZstdError) as error:
        raise InputError(f"the zstd image is damaged: {error}") from error
    return raw._replace(data=pixels)


def check_compressed_size(width: int, height: int) -> None:
    """Raise `InputError` if an image of this size must not be decompressed."""
    check_image_size(width, height)
    if width * height > MAX_COMPRESSED_PIXEL_COUNT:
        raise InputError(
            f"the image is {width}x{height}, which exceeds the limit of "
            f"{MAX_COMPRESSED_PIXEL_COUNT} pixels"
        )


def _read_still_image_size(data: bytes) -> tuple[int, int]:
    # `PIL.Image.open` would raise for a very large image without giving its size.
    from PIL.BmpImagePlugin import BmpImageFile
    from PIL.JpegImagePlugin import JpegImageFile
    from PIL.PngImagePlugin import PngImageFile
    from PIL.TiffImagePlugin import TiffImageFile
    from PIL.WebPImagePlugin import WebPImageFile

    for parser in (JpegImageFile, PngImageFile, TiffImageFile, BmpImageFile, WebPImageFile):
        with contextlib.suppress(SyntaxError, OSError, ValueError):
            return parser(io.BytesIO(data)).size
    raise InputError("the compressed image has no valid JPEG, PNG, TIFF, BMP or WebP header")


def _decode_variable_length_integers(data: bytes) -> Indices:
    """Each nibble holds three bits, low bits first, and a continuation flag.

    Nibbles fill little-endian 32-bit words from the most significant end.
    """
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    # Two leading zeros give every nibble two predecessors.
    nibbles = np.zeros(2 * octets.size + 2, np.uint8)
    nibbles[2::2], nibbles[3::2] = octets >> 4, octets & 15
    current, previous = nibbles[2:], nibbles[1:-1]
    is_last, has_second = current < 8, previous >= 8
    has_third = has_second & (nibbles[:-2] >= 8)
    # Nearly all values have one or two nibbles, so 8-bit arithmetic decodes those all at once.
    short_values = current + has_second * (current * 7 + (previous & 7))
    last_indices = np.flatnonzero(is_last)
    values = short_values.take(last_indices).astype(np.int32)
    longer = np.flatnonzero(has_third.take(last_indices))
    indices = last_indices[longer]
    for _ in range(2, _RVL_MAX_NIBBLES):
        values[longer] = values[longer] << 3 | nibbles[indices] & 7
        has_more = nibbles[indices - 1] >= 8
        longer, indices = longer[has_more], indices[has_more] - 1
    if longer.size:
        raise InputError("the RVL data holds a value of more than 30 bits")
    return values
