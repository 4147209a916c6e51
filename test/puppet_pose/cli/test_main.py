import subprocess
import sys
from pathlib import Path

import pytest

from puppet_pose import downloads

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("name", ["track", "eval", "cell", "fetch", "settings", "train"])
def test_every_command_has_help(command, name):
    status, output, _ = command(name, "--help")
    assert (status, output.startswith(f"usage: puppet-pose {name}")) == (0, True)


def test_settings_page_equals_the_command_output(command):
    page = (ROOT / "docs" / "settings.md").read_text()
    assert command("settings")[1] == page, "run `puppet-pose settings > docs/settings.md`"


def test_fetch_prints_the_directory_or_the_demo_clip(command, demo_clip):
    assert command("fetch")[:2] == (0, f"{downloads.get_cache_directory()}\n")
    assert command("fetch", "--demo")[:2] == (0, f"{demo_clip}\n")


def test_fetch_fills_a_model_directory_and_keeps_a_trained_network(command, demo_clip):
    assert command("fetch", "--to", "models") == (0, "models\n", "")
    assert {path.name for path in Path("models").iterdir()} == {"pose.tflite", "search.tflite"}
    assert command("track", demo_clip, "--frames", 1, "--model-dir", "models")[0] == 0
    Path("models/pose.tflite").write_text("trained")

    status, _, errors = command("fetch", "--to", "models")

    assert (status, "pose.tflite differs" in errors) == (0, True)
    assert Path("models/pose.tflite").read_text() == "trained"


def test_train_error_names_a_missing_directory(command):
    status, _, errors = command("train", "absent", "--out", "models")
    assert (status, "absent does not exist" in errors) == (1, True)


def test_tracking_opens_no_socket_and_loads_no_heavy_library(demo_clip):
    script = f"""
import sys
def exit_on_network_use(event, _):
    if event.startswith(("socket.", "subprocess.")):
        sys.exit(event)
sys.addaudithook(exit_on_network_use)
from puppet_pose.cli.main import main
assert main(["track", {str(demo_clip)!r}, "--frames", "2"]) == 0
heavy_modules = {{"matplotlib", "PIL", "puppet_pose.evaluation", "rosbags", "sklearn", "tkinter"}}
print(*sorted(heavy_modules & set(sys.modules)))
"""
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert (process.returncode, process.stdout.strip()) == (0, ""), process.stderr
