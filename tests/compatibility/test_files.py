"""What the frozen files mean where a `test` block cannot see it, and that none of them goes unread."""

import re
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
DECLARATIONS = ["--rules", HERE / "declarations.rules"]


@pytest.mark.parametrize("graph", sorted(HERE.glob("*.ir")), ids=lambda graph: graph.name)
def test_a_test_reads_each_graph(graph):
    assert any(f'model "{graph.name}"' in rules.read_text() for rules in HERE.glob("*.rules"))


def test_a_kernel_serves_where_its_guard_holds(rewrite_run, tmp_path):
    rewrite_run(HERE / "kernels.ir", *DECLARATIONS, "--target", "acme_c", "-o", tmp_path)
    counts = re.findall(r"\btwice\(.*, (\d+), .*\);", (tmp_path / "model.c").read_text())
    assert counts == ["9"]
    assert (tmp_path / "twice.h").read_text() == (HERE / "twice.h").read_text()


def test_a_mandatory_phase_has_no_budget(rewrite_run, tmp_path):
    flags = ["--target", "acme", "--max-nodes", 1, "-o", tmp_path / "out.ir"]
    assert "copy_abs 1" in rewrite_run(HERE / "kernels.ir", *DECLARATIONS, *flags).stderr


def test_doc_comments_belong_to_the_next_declaration(rewrite_run):
    listed = rewrite_run("list", "ops", "acme.down_by3", "--rules", HERE / "names.rules").stdout
    assert "The step down, times 3." in listed


def test_line_ends_tabs_and_a_byte_order_mark_change_nothing(rewrite_run, tmp_path):
    for file in [*HERE.glob("*.rules"), *HERE.glob("*.ir")]:
        text = re.sub(r"(?m)^ +", "\t", file.read_text())
        (tmp_path / file.name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert rewrite_run("test", "--strict", tmp_path).stderr == rewrite_run("test", "--strict", HERE).stderr
