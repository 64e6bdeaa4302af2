"""These tests import the package from the wheel, which CTest has `tools/package/build_wheel` build first."""

import os
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("REWRITE_RUN", ROOT / "build/rewrite-run")).resolve().parent
(WHEEL,) = BUILD.glob("dist/*.whl")

unpacked = tempfile.TemporaryDirectory()
with zipfile.ZipFile(WHEEL) as archive:
    archive.extractall(unpacked.name)
sys.path.insert(0, unpacked.name)


@pytest.fixture(scope="session")
def wheel():
    return WHEEL


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, and its children find the package too."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", unpacked.name)
