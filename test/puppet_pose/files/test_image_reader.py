import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from puppet_pose.errors import InputError
from puppet_pose.files.image_reader import open_images, read_rgb_image
from puppet_pose.files.recorded_frame import Loss
from puppet_pose.input_settings import InputSettings


def write_png(path, value, channels=(), dtype=np.uint8):
    path.write_bytes(cv2.imencode(".png", np.full((20, 30, *channels), value, dtype))[1].tobytes())
    return path


@pytest.mark.parametrize(
    ("value", "channels", "dtype", "expected_bgr"),
    [
        ((1, 2, 3), [3], np.uint8, (1, 2, 3)),
        (200, [], np.uint8, (200, 200, 200)),
        (200 << 8, [], np.uint16, (200, 200, 200)),
        (200 << 4, [], np.uint16, (200, 200, 200)),
        ((1 << 8, 2 << 8, 200 << 8), [3], np.uint16, (1, 2, 200)),
        ((1, 2, 3, 255), [4], np.uint8, (1, 2, 3)),
        ((1, 2, 3, 0), [4], np.uint8, (128, 128, 128)),
    ],
)
def test_every_pixel_type_becomes_bgr(tmp_path, value, channels, dtype, expected_bgr):
    (frame,) = open_images(write_png(tmp_path / "à la.png", value, channels, dtype))

    assert (frame.image.dtype, frame.image.shape) == (np.uint8, (20, 30, 3))
    assert (frame.image == expected_bgr).all()


def test_exif_rotation_is_applied(tmp_path):
    pixels = np.zeros((32, 48, 3), np.uint8)
    pixels[:16, :16] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(pixels).save(tmp_path / "phone.jpg", exif=exif)

    image = read_rgb_image(tmp_path / "phone.jpg")

    assert image.shape == (48, 32, 3)
    assert image[:12, -12:].min() > 200


@pytest.mark.parametrize("suffix", [".tif", ".png", ".webp"])
def test_every_page_is_a_frame(tmp_path, suffix):
    path = tmp_path / f"stack{suffix}"
    first, *others = (Image.new("RGB", (30, 20), (value,) * 3) for value in (10, 20, 30))
    first.save(path, save_all=True, append_images=others, lossless=True)

    for source in (path, tmp_path):
        frames = [(frame.image[0, 0, 0], frame.stamp) for frame in open_images(source, fps=1)]
        assert frames == [(10, 0), (20, 1), (30, 2)]
    with pytest.raises(InputError, match=r"stack.*3 pages"):
        read_rgb_image(path)


def test_preview_in_phone_jpeg_is_not_a_frame(tmp_path):
    path = tmp_path / "phone.jpg"
    Image.new("RGB", (30, 20)).save(
        path, "MPO", save_all=True, append_images=[Image.new("RGB", (16, 16))]
    )

    assert len(list(open_images(path))) == 1


def test_tiled_heic_is_read_whole_or_refused_under_a_video_name(
    tmp_path, monkeypatch, read_recording
):
    monkeypatch.setattr(pillow_heif.options, "GRID_TILE_SIZE", 64)
    pixels = np.zeros((128, 192, 3), np.uint8)
    pixels[64:, 128:] = 255
    pillow_heif.from_bytes("RGB", (192, 128), pixels.tobytes()).save(tmp_path / "photo.HEIC")

    (frame,), _ = read_recording(tmp_path / "photo.HEIC")

    assert frame.image.shape == pixels.shape
    assert frame.image[-1, -1, 0] > 200
    with pytest.raises(InputError, match="HEIC"):
        read_recording((tmp_path / "photo.HEIC").rename(tmp_path / "photo.mov"))


@pytest.mark.parametrize(
    "names",
    [
        ["f1.png", "F2.PNG", "f10.png", "f011.png"],
        ["9.9.png", "10.png", "10.25.png", "10.5.png"],
        ["cam1_9.png", "cam1_10.png", "cam2_1.png"],
        ["depth_study_1.png", "depth_study_2.png"],
    ],
)
def test_directory_is_read_in_natural_order_without_other_files(tmp_path, names):
    for index, name in enumerate(names):
        write_png(tmp_path / name, index)
    for name in ("notes.txt", "Thumbs.db", "._f1.png"):
        (tmp_path / name).write_text("other")
    (tmp_path / "more.png").mkdir()

    frames = [(frame.image[0, 0, 0], 4 * frame.stamp) for frame in open_images(tmp_path, fps=4)]

    assert frames == [(index, index) for index in range(len(names))]


@pytest.mark.parametrize(
    ("color_name", "depth_name"),
    [
        ("{}.png", "{}_depth.png"),
        ("{}.png", "{}_Depth.PNG"),
        ("{}.png", "{}-depth.png"),
        ("A{}.png", "a{} DEPTH.png"),
        ("{}.png", "{}depth.png"),
        ("frame-{}.color.png", "frame-{}.depth.png"),
        ("rgb_{}.png", "depth_{}.png"),
        ("depth_study_{}.png", "depth_study_{}_depth.png"),
    ],
)
def test_depth_image_is_paired_with_its_frame(tmp_path, color_name, depth_name):
    write_png(tmp_path / color_name.format(0), 0)
    second_path = write_png(tmp_path / color_name.format(1), 1)
    write_png(tmp_path / depth_name.format(1), 1234, dtype=np.uint16)

    first, second = open_images(tmp_path)
    (single,) = open_images(second_path, settings=InputSettings(depth_unit=0.002))

    assert first.depth is None
    assert (second.depth.dtype, second.depth[0, 0]) == (np.uint16, 1234)
    assert single.depth[0, 0] == pytest.approx(2.468)


def test_unusable_files_are_reported_and_other_frames_keep_their_times(tmp_path):
    for name in ("0.png", "2.png", "2_depth.png", "7_depth.png", "3.exr"):
        write_png(tmp_path / name, 1)
    (tmp_path / "1.png").write_text("damaged")

    recording = open_images(tmp_path, fps=1)

    assert [(frame.stamp, frame.depth) for frame in recording] == [(0, None), (2, None)]
    assert recording.report.counts == {Loss.FRAME: 1, Loss.DEPTH: 1}
    assert "1.png" in recording.report.first_causes[Loss.FRAME]
    assert "7_depth.png" in recording.notes[0]
    assert "3.exr" in recording.notes[1]


def test_bad_image_error_names_the_file_and_the_cause(tmp_path):
    with pytest.raises(InputError, match="holds no images"):
        open_images(tmp_path)
    path = tmp_path / "bad.jpg"
    Image.effect_noise((64, 64), 50).save(path)
    path.write_bytes(path.read_bytes()[:1000])
    with pytest.raises(InputError, match=r"bad\.jpg.*truncated"):
        read_rgb_image(path)
    path.write_text("words")
    with pytest.raises(InputError, match="is not an image"):
        read_rgb_image(path)
    Image.new("L", (20_000, 16)).save(path)
    with pytest.raises(InputError, match=r"20000x16.*16384"):
        read_rgb_image(path)
