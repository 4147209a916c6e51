from pathlib import Path
from xml.etree import ElementTree

import yaml

from puppet_pose.version import __version__

ROOT = Path(__file__).parents[2]


def test_every_file_gives_the_same_version():
    assert ElementTree.parse(ROOT / "package.xml").findtext("version") == __version__
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == __version__
