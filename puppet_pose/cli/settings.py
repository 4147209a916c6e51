"""Print every setting with its default, range and meaning, as Markdown."""

import argparse
import json

from puppet_pose.config import Config
from puppet_pose.evaluation.tables import Table
from puppet_pose.input_settings import InputSettings
from puppet_pose.interaction.gestures import GestureSettings
from puppet_pose.settings import Setting, Settings

_INTRODUCTION = """\
# Settings

The library, the command line and the nodes use the same names.

```python
Tracker(Config(max_people=4, body="full"))
```

```sh
puppet-pose track video.mp4 --set max_people=4 --set body=full
puppet-pose track video.mp4 --config settings.yaml
```

A settings file is YAML or JSON, with one `name: value` for each setting that it changes. Options
override the file. Durations are in seconds. Lengths are in body scales: one body scale is the
distance from a shoulder to the opposite hip. A *live* setting may change while a tracker or a node
runs.

The tracker's settings are the fields of `Config`. The depth and calibration settings apply where
images are read: in `puppet-pose track`, and in every node that reads depth or `camera_info`. The
gesture settings apply to `puppet-pose track` and to the nodes that recognize gestures.

This page is the output of `puppet-pose settings`.
"""
_GROUPS: dict[str, type[Settings]] = {
    "Tracker": Config,
    "Depth and calibration": InputSettings,
    "Gestures": GestureSettings,
}
TABLE_HEADER = ["Name", "Default", "Values", "Live", "Meaning"]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "`puppet-pose settings > docs/settings.md` updates the manual's page."


def run_command(options: argparse.Namespace) -> None:
    tables = (
        Table(
            title,
            TABLE_HEADER,
            [format_setting_row(*item) for item in group.get_declarations().items()],
        )
        for title, group in _GROUPS.items()
    )
    print(
        _INTRODUCTION,
        "\n\n".join(table.format_markdown(padded=False) for table in tables),
        sep="\n",
    )


def format_setting_row(name: str, setting: Setting) -> list[str]:
    if setting.limits:
        values = "{:g} to {:g}".format(*setting.limits)
    else:
        values = "true, false" if type(setting.default) is bool else ", ".join(setting.choices)
    is_live = "yes" if setting.live else ""
    return [f"`{name}`", f"`{json.dumps(setting.default)}`", values, is_live, setting.description]
