from fractions import Fraction

import av
import numpy as np
import pytest

from puppet_pose.errors import InputError
from puppet_pose.files.overlay_writer import OverlayWriter
from puppet_pose.files.recordings import open_recording

CODEC_OPTIONS = {
    "mpeg4": {"qmax": "2", "g": "10", "sc_threshold": "1000000000"},
    "mjpeg": {"qmax": "2"},
    "libx264": {"crf": "10", "x264-params": "keyint=10:scenecut=0:bframes=2:b-adapt=0"},
}


def create_image(index):
    """Return noise, so that no packet is small, with a white corner and a patch for the index."""
    image = np.random.default_rng(index).integers(0, 100, (48, 64, 3), dtype=np.uint8)
    image[:16, :16], image[32:, 48:] = 255, 6 * index
    return image


def get_image_index(frame):
    """FFmpeg's conversion to BGR rounds down."""
    return round((frame.image[40:, 56:].mean() + 1.5) / 6)


def write_video(path, milliseconds, codec="mpeg4", **options):
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, 25, dict(CODEC_OPTIONS[codec]))
        stream.cctx.width, stream.cctx.height = 64, 48
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.cctx.time_base = Fraction(1, 25 if path.suffix in (".avi", ".h264") else 1000)
        for index, time in enumerate(milliseconds):
            frame = av.VideoFrame.from_ndarray(create_image(index), format="bgr24")
            frame.pts, frame.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [(suffix, codec) for suffix in (".mp4", ".mkv", ".avi") for codec in ("mpeg4", "libx264")]
    + [(".ts", "libx264"), (".h264", "libx264")],
)
def test_frames_come_in_order_with_their_times(tmp_path, read_recording, suffix, codec):
    path = write_video(tmp_path / f"http:vidéo d'été 100%d{suffix}", range(0, 480, 40), codec)

    frames, recording = read_recording(path)

    assert list(map(get_image_index, frames)) == list(range(12))
    assert [frame.stamp for frame in frames] == pytest.approx(np.arange(12) * 0.04)
    assert not recording.report.counts


@pytest.mark.parametrize("suffix", [".mp4", ".mkv"])
def test_variable_rate_keeps_own_times_unless_fps_is_given(tmp_path, read_recording, suffix):
    path = write_video(tmp_path / f"phone{suffix}", [0, 40, 80, 400, 440, 1000])

    frames, recording = read_recording(path)

    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.4, 0.44, 1])
    assert not recording.report.counts
    assert [frame.stamp for frame in read_recording(path, fps=2)[0]] == [0, 0.5, 1, 1.5, 2, 2.5]


def test_16_bit_infrared_video_gets_the_same_gain_as_an_image(tmp_path, read_recording):
    with av.open(str(tmp_path / "infrared.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25)
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 64, 48, "gray16le"
        frame = av.VideoFrame.from_ndarray(np.full((48, 64), 800, np.uint16), "gray16le")
        container.mux(stream.encode(frame) + stream.encode())

    assert (read_recording(tmp_path / "infrared.mkv")[0][0].image == 200).all()


def test_rotation_tag_is_applied(tmp_path, read_recording):
    path = write_video(tmp_path / "portrait.mp4", [0, 40])
    upright, clockwise = (
        np.array([*rotation, 0, 0, 2**30], ">i4").tobytes()
        for rotation in ([2**16, 0, 0, 0, 2**16, 0], [0, 2**16, 0, -(2**16), 0, 0])
    )
    before, _, after = path.read_bytes().rpartition(upright)
    path.write_bytes(before + clockwise + after)

    image = read_recording(path)[0][0].image

    assert image.shape == (64, 48, 3)
    assert image[:12, -12:].min() > 200


@pytest.mark.parametrize(("first_packet", "end_packet"), [(13, 25), (1, 5)])
@pytest.mark.parametrize(
    ("suffix", "codec"),
    [(".mp4", "libx264"), (".mkv", "libx264"), (".avi", "libx264"), (".avi", "mjpeg")],
)
def test_intact_frames_keep_their_times_after_damage(
    tmp_path, read_recording, suffix, codec, first_packet, end_packet
):
    options = {"cluster_time_limit": "350"} if suffix == ".mkv" else {}
    path = write_video(tmp_path / f"damaged{suffix}", range(0, 1600, 40), codec, **options)
    with av.open(str(path)) as container:
        offsets = [packet.pos for packet in container.demux(video=0) if packet.size]
    data, start, end = bytearray(path.read_bytes()), offsets[first_packet], offsets[end_packet]
    # Damage in a Matroska file usually starts inside a packet, after its block header.
    start += 50 * (suffix == ".mkv")
    data[start:end] = bytes(end - start)
    path.write_bytes(data)

    frames, recording = read_recording(path)

    indices = list(map(get_image_index, frames))
    assert [frame.stamp for frame in frames] == pytest.approx(np.array(indices) * 0.04)
    next_keyframe = end_packet if codec == "mjpeg" else end_packet + 5
    assert {*range(first_packet - 3), *range(next_keyframe, 40)} <= set(indices)
    assert recording.report.skipped_frame_count == 40 - len(frames) > 0
    assert path.name in recording.report.format_warnings()[0]


@pytest.mark.parametrize(
    ("suffix", "options"), [(".mkv", {}), (".avi", {}), (".mp4", {"movflags": "faststart"})]
)
def test_truncated_video_gives_its_frames_and_then_raises(tmp_path, suffix, options):
    path = write_video(tmp_path / f"truncated{suffix}", range(0, 1200, 40), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []

    with (
        pytest.raises(InputError, match="is truncated after"),
        open_recording(str(path)) as recording,
    ):
        frames.extend(recording)

    assert 10 < len(frames) < 30


@pytest.mark.parametrize(
    ("name", "content", "expected_error"),
    [
        ("bad.mp4", None, "does not exist"),
        ("bad.mp4", b"", "is empty"),
        ("bad.mp4", b"not a video", "is not a video"),
        ("bad.mp4", b"\0\0\0\x08free\0\0\xff\0mdat...", "truncated"),
        ("notes.txt", b"a line\n" * 1000, "is not a video"),
    ],
)
def test_non_video_raises_and_prints_nothing(
    tmp_path, read_recording, capfd, name, content, expected_error
):
    if content is not None:
        (tmp_path / name).write_bytes(content)

    with pytest.raises(InputError, match=expected_error):
        read_recording(tmp_path / name)

    assert capfd.readouterr() == ("", "")


def test_name_that_is_not_utf8_is_read(tmp_path, read_recording):
    path = write_video(tmp_path / "clip.mp4", [0, 40]).rename(tmp_path / "caf\udce9.mp4")

    assert len(read_recording(path)[0]) == 2


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": float("nan")}, {"topic": "/image"}])
def test_inapplicable_option_raises_input_error(tmp_path, read_recording, options):
    with pytest.raises(InputError, match=next(iter(options))):
        read_recording(write_video(tmp_path / "clip.mp4", [0]), **options)


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".mov"])
@pytest.mark.parametrize("fps", [29.97002997, 87.654321, 0.2])
def test_overlay_keeps_every_frame_when_size_changes(tmp_path, read_recording, suffix, fps):
    path = tmp_path / f"overlay{suffix}"

    with OverlayWriter(path, fps) as writer:
        assert not path.exists()
        for image in (create_image(0), np.zeros((100, 90, 3), np.uint8), create_image(2)):
            writer.write_frame(image)

    frames, _ = read_recording(path)
    assert [frame.image.shape for frame in frames] == [(48, 64, 3)] * 3
    assert frames[2].stamp == pytest.approx(2 / max(fps, 1), abs=1e-3)


def test_overlay_with_odd_size_is_h264_for_browsers_with_true_colors(tmp_path, read_recording):
    path = tmp_path / "overlay.mp4"

    with OverlayWriter(path, 30) as writer:
        writer.write_frame(np.full((47, 63, 3), (0, 140, 255), np.uint8))

    with av.open(str(path)) as container:
        context = container.streams.video[0].cctx
        assert (context.name, context.pix_fmt, context.width) == ("h264", "yuv420p", 64)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    assert read_recording(path)[0][0].image[20, 20] == pytest.approx((0, 140, 255), abs=5)
