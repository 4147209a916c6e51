import subprocess
import sys

from puppet_pose.files.recordings import open_recording


def test_kuka_demo_runs_stops_for_person_and_stops_for_silent_camera(ros, tmp_path):
    overlay = tmp_path / "overlay.mp4"
    module = "puppet_pose_ros.demo.kuka"
    command = [sys.executable, "-m", module, "--seconds=7", f"--overlay={overlay}"]

    output = subprocess.check_output(command, text=True, timeout=300)

    assert "simulated" in output
    assert output.index("slowed") < output.rindex("too_close") < output.rindex("camera_silent")
    with open_recording(str(overlay)) as recording:
        assert next(iter(recording)).image.shape[1] == 640
