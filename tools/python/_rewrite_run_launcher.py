"""The `rewrite-run` command. It lies outside the package, as importing that takes longer than a small run."""

import os
import signal
import sys


def main() -> None:
    """Replaces this process with the program, which must stay beside its rules and kernels."""
    program = os.path.join(os.path.dirname(__file__), "rewrite_run", "home", "rewrite-run")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the program would inherit that.
    os.execv(program, [program, *sys.argv[1:]])
