import pytest

from puppet_pose.files.recordings import open_recording


@pytest.fixture
def read_recording():
    """A function that returns the frames of a path, and its closed `Recording`."""

    def read(path, **options):
        with open_recording(str(path), **options) as recording:
            return list(recording), recording

    return read


@pytest.fixture
def write_file(tmp_path):
    """A function that writes text or bytes to `input.SUFFIX`, and returns the path."""

    def write(content, suffix=".yaml"):
        path = tmp_path / f"input{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
