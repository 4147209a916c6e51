"""Write the parameter tables in docs/ from the declarations of the settings.

A table stands between `<!-- parameters: module.Class ... -->` and `<!-- end parameters -->`.
Run `./run exec python3 tools/generate_parameter_tables.py`.
"""

import argparse
import pkgutil
import re
import sys
from pathlib import Path

from puppet_pose.cli.settings import TABLE_HEADER, format_setting_row

_DOCS_DIRECTORY = Path(__file__).resolve().parents[1] / "docs"
_TABLE_PATTERN = re.compile(
    r"(<!-- parameters: (.+?) -->\n).*?(<!-- end parameters -->)", re.DOTALL
)


def format_table(class_names: list[str]) -> str:
    rows = [TABLE_HEADER, ["---"] * len(TABLE_HEADER)]
    for class_name in class_names:
        declarations = pkgutil.resolve_name(class_name).get_declarations()
        rows += [format_setting_row(name, setting) for name, setting in declarations.items()]
    return "".join(f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |\n" for row in rows)


def update_tables(text: str) -> str:
    return _TABLE_PATTERN.sub(
        lambda match: f"{match[1]}\n{format_table(match[2].split())}\n{match[3]}", text
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, help="default: every page in docs/")
    parser.add_argument("--check", action="store_true", help="fail instead of rewriting a page")
    options = parser.parse_args()
    for path in options.pages or sorted(_DOCS_DIRECTORY.glob("*.md")):
        text = path.read_text(encoding="utf-8")
        if (updated := update_tables(text)) != text:
            if options.check:
                sys.exit(f"{path} is out of date: run tools/{Path(__file__).name}")
            path.write_text(updated, encoding="utf-8")


if __name__ == "__main__":
    main()
