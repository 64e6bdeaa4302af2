"""Runs the examples in the docs, each page in a folder of its own and from top to bottom.

A `rules` or `ir` block whose first line is a comment with a file's name is saved under that name; with
", continued" after the name it is appended. Any other must load, and its tests must pass. In a `console`
block, each `$` line is run, and must print the lines below it, where `...` stands for any text.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCK = re.compile(r"^```(rules|ir|console)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
FILE_NAME = re.compile(r"# (\S+\.(?:rules|ir))(, continued)?\n")
PAGES = [
    page for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))] if BLOCK.search(page.read_text())
]


def run_session(text, folder):
    binary = Path(os.environ.get("REWRITE_RUN", ROOT / "build/rewrite-run"))
    path = os.pathsep.join([str(binary.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env={**os.environ, "PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        expected = ".*".join(
            map(re.escape, re.split(r"^ *\.\.\.$\n?|\.\.\.", shown.strip(), flags=re.MULTILINE))
        )
        assert re.fullmatch(expected, done.stdout.strip(), re.DOTALL), f"$ {command}\n{done.stdout}"
        assert done.returncode == 0 or re.search("error|FAILED|failed", shown), f"$ {command}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, rewrite_run, tmp_path):
    for folder in ("rules", "tests"):  # Examples name the project's files as from its root.
        (tmp_path / folder).symlink_to(ROOT / folder)
    for kind, text in BLOCK.findall(page.read_text()):
        if kind == "console":
            run_session(text, tmp_path)
        elif named := FILE_NAME.match(text):
            with (tmp_path / named[1]).open("a" if named[2] else "w") as file:
                file.write(text)
        else:
            example = tmp_path / f"example.{kind}"
            example.write_text(text)
            rewrite_run(
                *(["test", example] if kind == "rules" else [example, "-o", tmp_path / "rewritten.ir"])
            )
