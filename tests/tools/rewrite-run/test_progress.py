"""The line that a long run shows on a terminal."""

import os
import pty
import re
import subprocess
import termios
from contextlib import contextmanager, suppress
from pathlib import Path

PROGRAM = os.environ.get("REWRITE_RUN", Path(__file__).resolve().parents[3] / "build/rewrite-run")


@contextmanager
def on_a_terminal(*arguments, columns=80):
    """Gives the process, and a function that reads its screen until a pattern appears or it ends."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, columns))
    environment = os.environ | {"TERM": "xterm"}
    process = subprocess.Popen([PROGRAM, *arguments], stdin=subprocess.PIPE, stderr=theirs, env=environment)
    os.close(theirs)

    def read_until(pattern):
        shown = b""
        with suppress(OSError):
            while not re.search(pattern, shown):
                shown += os.read(ours, 4096)
        return shown

    with process:
        try:
            yield process, read_until
        finally:
            process.kill()
            os.close(ours)


def test_verifying_counts_its_nodes(tmp_path):
    products = "".join(f"x{index + 1} = matmul(x{index}, x0)\n" for index in range(300))
    (tmp_path / "slow.ir").write_text(f"graph main(x0: f32[1024, 1024]) {{ {products} return x300 }}")
    line = rb"\x1b\[K\[\d+ s\] verifying: trial 1: running the input \d+/301\r"
    with on_a_terminal(tmp_path / "slow.ir", tmp_path / "out.ir", "--verify") as (_, read_until):
        assert re.search(line, read_until(line))


def test_the_line_fits_the_terminal_and_makes_way_for_messages(tmp_path):
    (tmp_path / "model.ir").write_text("graph main(x: f32[4]) { return relu(x) }")
    waiting_compiler = 'sh -c "read line; exit 3"'
    arguments = ["simulate", tmp_path / "model.ir", "--cc", waiting_compiler]
    with on_a_terminal(*arguments, columns=13) as (process, read_until):
        assert re.search(rb"K(?=[^\r]{12}\r)\[\d+ s\] comp", read_until(rb"comp.*\r"))
        process.stdin.close()
        assert b"\x1b[Kerror: the Hexagon compiler 'sh' failed" in read_until(rb"status 3")


def test_a_pipe_gets_no_line(rewrite_run, tmp_path):
    (tmp_path / "model.ir").write_text("graph main(x: f32[4]) { return relu(x) }")
    done = rewrite_run("simulate", tmp_path / "model.ir", "--cc", 'sh -c "sleep 0.8; exit 3"', status=1)
    assert done.stderr == "error: the Hexagon compiler 'sh' failed with status 3\n"
