"""What a path holds, judged by its name. This module imports no reader."""

import re
from collections.abc import Iterable
from pathlib import Path

METADATA_FILE_NAME = "metadata.yaml"
HEIF_SUFFIXES = (".heic", ".heif", ".hif")
IMAGE_SUFFIXES = (
    *(".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pgm", ".png", ".pnm", ".ppm"),
    *(".tif", ".tiff", ".webp", *HEIF_SUFFIXES),
)

_STORAGE_SUFFIX = re.compile(r"\.(mcap|db3|bag)(\.zstd?|\.active)?$", re.IGNORECASE)


def is_image_file(path: Path) -> bool:
    """Return whether `path` has the suffix of a supported image format."""
    return path.suffix.lower() in IMAGE_SUFFIXES


def get_storage_format(path: Path) -> str:
    """Return "mcap", "db3" or "bag" by the file's name, or an empty string."""
    match = _STORAGE_SUFFIX.search(path.name)
    return match[1].lower() if match else ""


def find_bag_files(path: Path) -> list[Path]:
    """Return the files that hold a bag's messages; an empty list if `path` is not a bag."""
    if path.name == METADATA_FILE_NAME:
        path = path.parent
    if not path.is_dir():
        return [path] if get_storage_format(path) else []
    files = {
        file
        for file in path.iterdir()
        if get_storage_format(file) in ("mcap", "db3") and not file.name.startswith(".")
    }
    # `ros2 bag play` leaves a decompressed copy beside each compressed file.
    copies = {file.with_suffix("") for file in files}
    return sort_naturally(file for file in files - copies if file.is_file())


def sort_naturally(paths: Iterable[Path]) -> list[Path]:
    """Sort 2 before 10, and names that are times in seconds, such as 1.25 and 1.5, by value."""

    def get_sort_key(path: Path) -> tuple[list[tuple[str, int]], str]:
        stem = re.sub(r"^(\d+\.)(\d+)$", lambda time: time[1] + time[2].ljust(18, "0"), path.stem)
        runs = re.findall(r"(\D*)(\d*)", stem.casefold())
        return [(text, int(digits or -1)) for text, digits in runs], path.name

    return sorted(paths, key=get_sort_key)
