import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("puppet_pose_ros.msg", reason="needs ROS 2 and a build: use ./run test")

COMMAND = [sys.executable, Path(__file__).parents[2] / "tools" / "generate_parameter_tables.py"]


def test_tables_in_docs_match_declarations():
    subprocess.run([*COMMAND, "--check"], check=True)


def test_outdated_table_fails_check_and_is_rewritten(tmp_path):
    (page := tmp_path / "page.md").write_text(
        "<!-- parameters: puppet_pose.Config -->\nold\n<!-- end parameters -->\ntext\n"
    )
    assert subprocess.run([*COMMAND, "--check", page]).returncode == 1

    subprocess.run([*COMMAND, page], check=True)

    assert "| `max_people` | `1` | 1 to 16 | yes |" in page.read_text()
    assert "\nold\n" not in page.read_text() and page.read_text().endswith("-->\ntext\n")
