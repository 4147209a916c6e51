"""Image files, and directories of them."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

from puppet_pose.arrays import Image
from puppet_pose.errors import InputError
from puppet_pose.files.file_names import (
    HEIF_SUFFIXES,
    IMAGE_SUFFIXES,
    is_image_file,
    sort_naturally,
)
from puppet_pose.files.recorded_frame import DEFAULT_FPS, Loss, LossReport, RecordedFrame, Recording
from puppet_pose.image.depth import apply_depth_unit, check_depth
from puppet_pose.image.frame import MAX_SIDE
from puppet_pose.image.pixel_formats import check_image_size, convert_to_8_bit, convert_to_bgr
from puppet_pose.input_settings import DEFAULT_INPUT_SETTINGS, InputSettings

_UNSUPPORTED_SUFFIXES = (".arw", ".cr2", ".cr3", ".dng", ".exr", ".gif", ".jxl", ".nef", ".pfm")
_DEPTH_WORD = re.compile(r"depth(map)?(?![a-z])")
_STREAM_WORDS = re.compile(r"depth(map)?|aligned|colou?r|rgb|image|img|frame")
_BACKGROUND_RGBA = (128, 128, 128, 255)


def read_rgb_image(path: Path) -> Image:
    """Return a single-page image file as upright RGB uint8, grey where it is transparent."""
    return _convert_to_rgb(_read_single_page(path), path)


def open_images(
    path: Path, *, fps: float | None = None, settings: InputSettings = DEFAULT_INPUT_SETTINGS
) -> Recording:
    """Open one image file, or a directory's image files in natural order. Each page is a frame.

    A file such as `NAME_depth.png` is the depth of the image `NAME`.
    """
    directory = path if path.is_dir() else path.parent
    listed = [file for file in directory.iterdir() if not file.name.startswith(".")]
    found = sort_naturally(file for file in listed if is_image_file(file) and file.is_file())
    depth_files = _find_depth_files(found)
    image_files = [file for file in found if file not in depth_files] if path.is_dir() else [path]
    if not image_files:
        only_depth = "only depth images" if found else f"no images ({', '.join(IMAGE_SUFFIXES)})"
        raise InputError(f"{path} holds {only_depth} and no ROS bag")
    depth_by_key = {_get_pairing_key(file): file for file in depth_files if file != path}
    pairs = [(file, depth_by_key.get(_get_pairing_key(file))) for file in image_files]
    paired_depth_files = {depth for _, depth in pairs if depth}

    frame_count = len(image_files) if path.is_dir() else _count_pages(path)
    notes = []
    if fps is None and frame_count > 1:
        notes.append(f"Assuming {DEFAULT_FPS:g} images a second; set --fps to change that.")
    if path.is_dir():
        if unpaired := sorted(depth_files - paired_depth_files):
            notes.append(f"Depth images with no image of the same name: {_list_files(unpaired)}.")
        if ignored := [file for file in listed if file.suffix.lower() in _UNSUPPORTED_SUFFIXES]:
            notes.append(f"Images of an unsupported format, ignored: {_list_files(ignored)}.")
    report = LossReport()
    return Recording(
        frames=_read_frames(pairs, fps or DEFAULT_FPS, settings, report),
        fps=fps or DEFAULT_FPS,
        frame_count=frame_count,
        files=(*image_files, *depth_files),
        notes=tuple(notes),
        report=report,
    )


def _find_depth_files(files: list[Path]) -> set[Path]:
    """Return the files that end in "depth", or have that word more often than other files do."""
    word_counts = {file: len(_DEPTH_WORD.findall(file.stem.casefold())) for file in files}
    base_count = min(word_counts.values(), default=0)
    return {
        file
        for file, word_count in word_counts.items()
        if word_count > base_count or file.stem.casefold().endswith("depth")
    }


def _get_pairing_key(path: Path) -> tuple[str, ...]:
    """Return what `color_07` and `07-Depth` have in common."""
    return tuple(re.findall(r"[^\W_]+", _STREAM_WORDS.sub(" ", path.stem.casefold())))


def _list_files(files: list[Path]) -> str:
    return files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")


def _read_frames(
    pairs: list[tuple[Path, Path | None]], fps: float, settings: InputSettings, report: LossReport
) -> Iterator[RecordedFrame]:
    index = 0
    for image_file, depth_file in pairs:
        try:
            for page in _read_pages(image_file):
                image = convert_to_bgr(_convert_to_rgb(page, image_file), "rgb")
                depth = _read_depth(depth_file, page.size, settings, report) if depth_file else None
                yield RecordedFrame(image, index / fps, depth)
                index += 1
        except InputError as error:
            if len(pairs) == 1:
                raise
            report.record_loss(Loss.FRAME, str(error))
            index += 1
    if index == report.skipped_frame_count:
        raise InputError(report.first_causes[Loss.FRAME])


def _read_depth(
    path: Path, image_size: tuple[int, int], settings: InputSettings, report: LossReport
) -> Image | None:
    try:
        page = _read_single_page(path)
        if not page.mode.startswith(("I", "F")):
            raise InputError("depth must have one channel of 16-bit integers or of floats")
        values = np.asarray(page).astype(np.float32 if page.mode == "F" else np.uint16)
        depth = apply_depth_unit(values, settings.depth_unit)
        check_depth(depth, image_size)
    except InputError as error:
        report.record_loss(Loss.DEPTH, f"{path.name}: {error}")
        return None
    return depth


def _convert_to_rgb(page: PIL.Image.Image, path: Path) -> Image:
    if page.mode.startswith("I"):
        return np.dstack([convert_to_8_bit(np.asarray(page).astype(np.uint16))] * 3)
    if page.mode == "F":
        raise InputError(f"{path} holds floating-point values, not 8- or 16-bit pixels")
    if page.has_transparency_data:
        background = PIL.Image.new("RGBA", page.size, _BACKGROUND_RGBA)
        page = PIL.Image.alpha_composite(background, page.convert("RGBA"))
    return np.asarray(page if page.mode == "RGB" else page.convert("RGB"))


def _read_single_page(path: Path) -> PIL.Image.Image:
    with _open_file(path) as file:
        if (page_count := _get_page_count(file)) > 1:
            raise InputError(f"it has {page_count} pages, but one is expected")
        return _load_page(file)


def _read_pages(path: Path) -> Iterator[PIL.Image.Image]:
    with _open_file(path) as file:
        page_count = _get_page_count(file)
        for index in range(page_count):
            if page_count > 1:
                file.seek(index)
            yield _load_page(file)


def _count_pages(path: Path) -> int:
    with _open_file(path) as file:
        return _get_page_count(file)


def _get_page_count(file: PIL.Image.Image) -> int:
    # A phone's JPEG (MPO) stores previews and gain maps as further images.
    return 1 if file.format == "MPO" else getattr(file, "n_frames", 1)


def _load_page(file: PIL.Image.Image) -> PIL.Image.Image:
    check_image_size(*file.size)
    with warnings.catch_warnings(action="ignore"):
        return PIL.ImageOps.exif_transpose(file)


@contextmanager
def _open_file(path: Path) -> Iterator[PIL.Image.Image]:
    """Yield the file, not yet decoded, and put its name on every error."""
    if path.suffix.lower() in HEIF_SUFFIXES:
        import pillow_heif

        pillow_heif.register_heif_opener()
    try:
        with warnings.catch_warnings(action="ignore"):
            file = PIL.Image.open(path)
        with file:
            yield file
    except PIL.UnidentifiedImageError as error:
        raise InputError(f"{path} is not an image that can be read") from error
    except PIL.Image.DecompressionBombError as error:
        raise InputError(
            f"{path} exceeds the limits of {MAX_SIDE} pixels a side "
            f"and {2 * (PIL.Image.MAX_IMAGE_PIXELS or 0)} pixels in total"
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot read the image {path}: {error}") from error
