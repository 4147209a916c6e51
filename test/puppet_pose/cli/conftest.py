import itertools

import cv2
import pytest

from puppet_pose.cli.main import main
from puppet_pose.files.recordings import open_recording


@pytest.fixture(scope="session")
def frames(demo_clip):
    """Ten frames of the demo clip at 30 fps and 360x640. The chest is at (146, 190)."""
    with open_recording(str(demo_clip)) as recording:
        recorded = itertools.islice(recording, 0, 20, 2)
        return [
            cv2.resize(frame.image, (360, 640), interpolation=cv2.INTER_AREA) for frame in recorded
        ]


@pytest.fixture
def command(tmp_path, monkeypatch, capfd):
    """Runs a command line in `tmp_path`, and returns its status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capfd.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as exit_request:
            status = exit_request.code
        return status, *capfd.readouterr()

    return run
