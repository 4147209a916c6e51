import subprocess
import sys

from puppet_pose.files.recordings import open_recording


def test_demo_prints_poses_and_writes_overlay(ros, demo_clip, tmp_path):
    overlay = tmp_path / "overlay.mp4"
    command = [sys.executable, "-m", "puppet_pose_ros.demo", "--seconds=2", f"--overlay={overlay}"]

    output = subprocess.check_output(command, text=True, timeout=300)

    assert "started person 1" in output and "measured" in output and "a second" in output
    with open_recording(str(overlay)) as recording:
        assert next(iter(recording)).image.shape == (960, 540, 3)
