import gzip
import struct
import tracemalloc
import zlib
from itertools import groupby
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import zstandard

from puppet_pose.errors import InputError
from puppet_pose.image.message_decoding import decode_camera, decode_depth, decode_image
from puppet_pose.image.pixel_formats import convert_to_8_bit, convert_to_bgr
from puppet_pose.input_settings import InputSettings

R, G, B = 200, 100, 30
Y, U, V = 121, 82, 177


def create_image_message(encoding, tile, dtype="u1", padding=0, **changes):
    """Return an 8x8 image that repeats a tile of rows, columns and samples."""
    tile = np.array(tile, dtype)
    pixels = np.tile(tile, (8 // tile.shape[0], 8 // tile.shape[1], 1)).astype(dtype)
    rows = np.pad(pixels.reshape(8, -1).view(np.uint8), ((0, 0), (0, padding)))
    fields = {"width": 8, "height": 8, "step": rows.shape[1], "is_bigendian": ">" in dtype}
    return SimpleNamespace(**fields | {"encoding": encoding, "data": rows.tobytes()} | changes)


def create_compressed_message(format_name, suffix, pixels, header=b""):
    return SimpleNamespace(
        format=format_name, data=header + cv2.imencode(suffix, pixels)[1].tobytes()
    )


def encode_rvl(depth):
    values, previous = [], 0
    runs = [(is_known, list(run)) for is_known, run in groupby(depth.ravel().tolist(), bool)]
    runs = [(False, [])] * runs[0][0] + runs + [(True, [])] * (not runs[-1][0])
    for is_known, run in runs:
        values.append(len(run))
        for value in run if is_known else ():
            values.append((value - previous) << 1 ^ (value - previous) >> 31)
            previous = value
    digits = ""
    for value in values:
        *low, last = reversed(f"{value:o}")
        digits += "".join(f"{8 + int(digit):x}" for digit in low) + last
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4")
    return bytes(12) + struct.pack("<II", *depth.shape[::-1]) + words.astype("<u4").tobytes()


def create_png_header(side):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT")
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )


def assert_decodes_to(message, expected_bgr=(B, G, R)):
    image = convert_to_bgr(*decode_image(message))
    assert (image.dtype, image.shape) == (np.uint8, (8, 8, 3))
    np.testing.assert_allclose(image, np.broadcast_to(expected_bgr, (8, 8, 3)), atol=2)


@pytest.mark.parametrize("padding", [0, 1])
@pytest.mark.parametrize(
    ("encoding", "tile", "dtype"),
    [
        ("rgb8", [[[R, G, B]]], "u1"),
        ("bgr8", [[[B, G, R]]], "u1"),
        ("8UC3", [[[B, G, R]]], "u1"),
        ("rgba8", [[[R, G, B, 0]]], "u1"),
        ("bgra8", [[[B, G, R, 0]]], "u1"),
        ("rgb16", [[[R << 8, G << 8, B << 8]]], ">u2"),
        ("bgra16", [[[B << 4, G << 4, R << 4, 65535]]], "<u2"),
        ("bayer_rggb8", [[[R], [G]], [[G], [B]]], "u1"),
        ("bayer_bggr8", [[[B], [G]], [[G], [R]]], "u1"),
        ("bayer_gbrg8", [[[G], [B]], [[R], [G]]], "u1"),
        ("bayer_grbg16", [[[G << 4], [R << 4]], [[B << 4], [G << 4]]], "<u2"),
        ("yuv422", [[[U, Y], [V, Y]]], "u1"),
        ("yuv422_yuy2", [[[Y, U], [Y, V]]], "u1"),
    ],
)
def test_interleaved_encodings_give_the_same_color(encoding, tile, dtype, padding):
    assert_decodes_to(create_image_message(encoding, tile, dtype, padding))


@pytest.mark.parametrize("is_step_of_all_planes", [False, True])
@pytest.mark.parametrize("stride", [8, 12])
@pytest.mark.parametrize(
    ("encoding", "chroma", "chroma_row_count"),
    [("nv12", (U, V), 4), ("NV21", (V, U), 4), ("nv24", (U, V), 16)],
)
def test_semi_planar_encodings_give_the_same_color(
    encoding, chroma, chroma_row_count, stride, is_step_of_all_planes
):
    luma = np.pad(np.full((8, 8), Y), ((0, 0), (0, stride - 8)))
    data = bytes([*luma.ravel().tolist(), *chroma * (chroma_row_count * stride // 2)])
    step = len(data) // 8 if is_step_of_all_planes else stride

    assert_decodes_to(create_image_message(encoding, [[[0]]], data=data, step=step))


@pytest.mark.parametrize("encoding", ["mono16", "16UC1"])
def test_infrared_encodings_give_grey(encoding):
    assert_decodes_to(create_image_message(encoding, [[[800]]], "<u2"), (200, 200, 200))


@pytest.mark.parametrize(
    ("glint_side", "glint_value"), [(1, 65535), (8, 30000), (50, 65535), (50, 4095)]
)
def test_glint_does_not_change_the_gain(glint_side, glint_value):
    image = np.random.default_rng(0).integers(0, 500, (240, 320), np.uint16)
    expected = convert_to_8_bit(image)[50:]
    image[:glint_side, :glint_side] = glint_value

    np.testing.assert_allclose(convert_to_8_bit(image)[50:], expected, atol=3)


def test_gain_is_continuous_across_a_power_of_two():
    ramp = np.tile(np.linspace(0, 1, 320), (240, 1))
    darker, brighter = (convert_to_8_bit((ramp * peak).astype(np.uint16)) for peak in (1000, 1060))

    np.testing.assert_allclose(darker, brighter, atol=2)


@pytest.mark.parametrize(
    ("format_name", "suffix", "stored"),
    [
        ("jpeg", ".jpg", (B, G, R)),
        ("rgb8; jpeg compressed bgr8", ".jpg", (B, G, R)),
        ("bgr8; jpeg compressed rgb8", ".jpg", (R, G, B)),
        ("rgba8; png compressed bgr8", ".png", (B, G, R)),
        ("rgb8; tiff compressed ", ".tiff", (R, G, B)),
        ("bgr8; tiff compressed ", ".tiff", (B, G, R)),
    ],
)
def test_compressed_format_determines_the_channel_order(format_name, suffix, stored):
    pixels = np.full((8, 8, 3), stored, np.uint8)

    assert_decodes_to(create_compressed_message(format_name, suffix, pixels))


@pytest.mark.parametrize(
    ("stored", "is_mosaic"), [("", True), ("bayer_rggb8", True), ("mono8", False)]
)
def test_compressed_bayer_is_demosaiced_unless_stored_as_grey(stored, is_mosaic):
    pixels = np.tile(np.array([[R, G], [G, B]], np.uint8), (4, 4))
    message = create_compressed_message(f"bayer_rggb8; png compressed {stored}", ".png", pixels)

    if is_mosaic:
        assert_decodes_to(message)
    else:
        np.testing.assert_array_equal(decode_image(message)[0], pixels)


@pytest.mark.parametrize("compress", [gzip.compress, zstandard.compress])
def test_zstd_transport_gives_the_raw_image(compress):
    header = struct.pack("<IIBII", 8, 8, 0, 24, 4) + b"rgb8"

    assert_decodes_to(SimpleNamespace(format="zstd", data=header + compress(bytes([R, G, B] * 64))))


@pytest.mark.parametrize(
    ("changes", "expected_error"),
    [
        ({"encoding": "nv99"}, "'nv99'"),
        ({"encoding": "32FC1"}, "for depth"),
        ({"step": 20}, "step of at least 24"),
        ({"height": 9}, "needs 216 bytes, not 192"),
        ({"width": 0}, "from 2 to 16384"),
        ({"encoding": "yuyv", "width": 7}, "must be even"),
        ({"encoding": "nv12", "step": 8, "data": bytes(64)}, "needs 96 bytes, not 64"),
        ({"format": "jpeg"}, "no valid JPEG"),
        ({"format": "png", "data": b""}, "no valid JPEG"),
        ({"format": "png", "data": create_png_header(8)}, "damaged or truncated"),
        ({"format": "zstd", "data": b"short"}, "only 5 bytes"),
    ],
)
def test_inconsistent_image_raises_input_error(changes, expected_error):
    message = SimpleNamespace(**vars(create_image_message("rgb8", [[[R, G, B]]])) | changes)

    with pytest.raises(InputError, match=expected_error):
        decode_image(message)


@pytest.mark.parametrize(("side", "expected_limit"), [(30000, "16384"), (16000, "67108864")])
@pytest.mark.parametrize("format_name", ["png", "16UC1; compressedDepth rvl", "zstd"])
def test_oversized_image_is_refused_before_allocation(format_name, side, expected_limit):
    data = (
        create_png_header(side)
        if format_name == "png"
        else struct.pack("<II", side, side) + bytes(16)
    )
    data = bytes(12) + data if "rvl" in format_name else data
    tracemalloc.start()
    with pytest.raises(InputError, match=f"{side}x{side}.*{expected_limit}"):
        decode_depth(SimpleNamespace(format=format_name, data=data))
    peak_size = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak_size < 20e6


@pytest.mark.parametrize(
    ("encoding", "value", "dtype", "depth_unit", "expected"),
    [
        ("16UC1", 1500, ">u2", 0, 1500),
        ("32FC1", 1.5, "<f4", 0, 1.5),
        ("32FC1", 1500, "<f4", 0.001, 1.5),
        ("mono16", 6000, "<u2", 0.00025, 1.5),
        ("16UC1", 0, "<u2", 0, 0),
        ("32FC1", -np.inf, "<f4", 0.001, -np.inf),
    ],
)
def test_depth_is_converted_by_depth_unit(encoding, value, dtype, depth_unit, expected):
    message = create_image_message(encoding, [[[value]]], dtype, padding=3)

    assert decode_depth(message, InputSettings(depth_unit=depth_unit))[7, 7] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("encoding", "value", "dtype", "expected_error"),
    [
        ("32FC1", 1500, "<f4", "1500 m.*depth_unit"),
        ("16UC1", 2, "<u2", "0.002 m.*depth_unit"),
        ("mono8", 1, "u1", "16UC1 or 32FC1"),
    ],
)
def test_implausible_depth_raises_input_error(encoding, value, dtype, expected_error):
    with pytest.raises(InputError, match=expected_error):
        decode_depth(create_image_message(encoding, [[[value]]], dtype))


@pytest.mark.parametrize("codec", ["png", "rvl"])
@pytest.mark.parametrize(("encoding", "expected"), [("16UC1", [0, 400]), ("32FC1", [np.nan, 2])])
def test_compressed_depth_restores_the_source_values(encoding, expected, codec):
    stored, header = np.array([[0, 400]] * 2, np.uint16), struct.pack("<iff", 0, 1000, -100)
    message = create_compressed_message(
        f"{encoding}; compressedDepth {codec}", ".png", stored, header
    )
    if codec == "rvl":
        message.data = header + encode_rvl(stored)[12:]

    np.testing.assert_array_equal(decode_depth(message), [expected] * 2)


@pytest.mark.parametrize("hole_fraction", [0, 0.3, 1])
def test_rvl_is_lossless(hole_fraction):
    generator = np.random.default_rng(0)
    depth = generator.integers(1, 65536, (30, 40), np.uint16)
    depth[generator.random(depth.shape) < hole_fraction] = 0
    message = SimpleNamespace(format="16UC1; compressedDepth rvl", data=encode_rvl(depth))

    np.testing.assert_array_equal(decode_depth(message), depth)


@pytest.mark.parametrize("tail", [b"", b"\xff" * 400, b"\x77" * 400])
def test_damaged_rvl_raises_input_error(tail):
    data = encode_rvl(np.arange(1, 1201, dtype=np.uint16).reshape(30, 40))[:40] + tail

    with pytest.raises(InputError, match="RVL"):
        decode_depth(SimpleNamespace(format="16UC1; compressedDepth rvl", data=data))


def test_camera_info_applies_roi_and_binning_and_is_cached():
    info = SimpleNamespace(
        k=[500, 0, 320, 0, 500, 240, 0, 0, 1],
        p=[400, 0, 300, 0, 0, 400, 200, 0, 0, 0, 1, 0],
        d=[0.1, 0, 0, 0, 0],
        distortion_model="plumb_bob",
        roi=SimpleNamespace(x_offset=20, y_offset=0, width=600, height=0),
        width=640,
        height=480,
        binning_x=2,
        binning_y=0,
    )

    camera = decode_camera(info, (300, 480))

    assert camera.matrix[:2].tolist() == [[250, 0, 150], [0, 500, 240]]
    assert camera.distortion[0] == 0.1
    assert decode_camera(info, (300, 480)) is camera
    assert decode_camera(info, (600, 960)).matrix[0].tolist() == [500, 0, 300.5]
