"""Fixtures for every Python test."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def rewrite_run():
    """Runs the product, checks its exit status, and returns the finished process with its output as text."""
    binary = os.environ.get("REWRITE_RUN", ROOT / "build/rewrite-run")

    def run(*arguments, status=0, **options):
        command = [binary, *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, f"exit status {result.returncode}\n{result.stdout}{result.stderr}"
        return result

    return run


@pytest.fixture(scope="session")
def git_url(tmp_path_factory):
    """A repository of what the checkout holds now, committed or not, less what Git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", "--git-dir", folder, "--work-tree", ROOT]
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in [
        ["git", "init", "--quiet", "--bare", folder],
        [*git, "add", "--all"],
        [*git, *identity, "commit", "--quiet", "--no-verify", "--message", "Snapshot"],
    ]:
        subprocess.run(command, cwd=ROOT, check=True)
    return folder.as_uri()
