"""An installed copy, used as a stranger would: from another folder, after it has been moved."""

import ctypes
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("REWRITE_RUN", ROOT / "build/rewrite-run")).resolve().parent
TARGETS = sorted(path.parent.name for path in ROOT.glob("rules/*/target.rules"))


def run(*command, status=0, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result.stdout + result.stderr


def contents(path):
    files = path.rglob("*") if path.is_dir() else [path]
    return {str(file.relative_to(path)): file.read_bytes() for file in files if file.is_file()}


def aligned(count):
    memory = np.zeros(count + 32, np.float32)
    return memory[-memory.ctypes.data % 128 // 4 :][:count]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved here")


def test_nothing_leads_back_to_the_checkout(prefix):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix.resolve())
        if path.suffix == ".cmake":
            assert str(ROOT) not in path.read_text()
    assert list(contents(prefix / "include")) == ["rewrite/rewrite.hpp"]


def test_rules_and_kernels_come_from_the_installation(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("*.a"))
    command = [
        copy / "bin/rewrite-run",
        ROOT / "tests/data/mobilenetv3.onnx",
        "--target",
        "c",
        "-o",
        tmp_path / "out",
    ]
    for folder in ["kernels", "rules"]:
        shutil.rmtree(copy / "lib/rewrite" / folder)
        assert str(copy.resolve() / "lib/rewrite" / folder) in run(*command, status=1)


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_writes_what_it_does_in_the_checkout(prefix, rewrite_run, tmp_path, target):
    shutil.copy(ROOT / "tests/data/mobilenetv3_qdq_u8.onnx", tmp_path / "model.onnx")
    name = "out" if target in ["c", "hexagon"] else "out.onnx"
    (tmp_path / "checkout").mkdir()
    rewrite_run("../model.onnx", "--target", target, "-o", name, cwd=tmp_path / "checkout")
    run(
        "rewrite-run",
        "model.onnx",
        "--target",
        target,
        "-o",
        name,
        cwd=tmp_path,
        env={"PATH": str(prefix / "bin")},
    )

    assert contents(tmp_path / name) == contents(tmp_path / "checkout" / name)
    if name == "out":
        assert "model.h" in contents(tmp_path / name)
    else:
        onnx.checker.check_model(tmp_path / name)


def test_the_documented_example(prefix, tmp_path):
    page = (ROOT / "docs/library.md").read_text()
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S):
        (tmp_path / name).write_text(text)
    (commands,) = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    # A sanitizer's flags must reach whatever links to its libraries.
    (flags,) = re.findall(r"^CMAKE_CXX_FLAGS:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    settings = {
        "CMAKE_PREFIX_PATH": str(prefix),
        "CMAKE_GENERATOR": "Ninja",
        "CXXFLAGS": f"-Wall -Wextra -Werror {flags}",
    }
    printed = run("sh", "-ec", commands.replace(" && ", "\n"), cwd=tmp_path, env=os.environ | settings)
    assert "0 tests failed out of 1" in printed
    assert "the product would be too long" in printed
    assert " * ".join(["x0[i]"] * 5) in (tmp_path / "out/model.c").read_text()

    run("cc", "-shared", "-fPIC", "-o", tmp_path / "model.so", *tmp_path.glob("out/*.c"), "-lm")
    x, fifth, tenth, arena = aligned(4), aligned(4), aligned(4), aligned(1024)
    x[:] = [0, 1, -2, 3]
    inputs = (ctypes.c_void_p * 1)(x.ctypes.data)
    outputs = (ctypes.c_void_p * 2)(fifth.ctypes.data, tenth.ctypes.data)
    assert (
        ctypes.CDLL(tmp_path / "model.so").model_run(inputs, outputs, ctypes.c_void_p(arena.ctypes.data)) == 0
    )
    assert (fifth.tolist(), tenth.tolist()) == ([0, 1, -32, 243], [0, 1, 1024, 59049])


def test_a_project_of_rules_alone_runs_their_tests(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.25)
        project(mine LANGUAGES NONE)
        find_package(rewrite REQUIRED)
        enable_testing()
        rewrite_add_tests(right mine.rules --filter right)
        rewrite_add_tests(all)
    """)
    (tmp_path / "mine.rules").write_text("""
        test "right" { graph main(x: f32[2]) { return relu(x) } nodes 1 }
        test "wrong" { graph main(x: f32[2]) { return relu(x) } nodes 2 }
    """)
    run("cmake", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    printed = run("ctest", "--test-dir", "build", "--output-on-failure", status=8, cwd=tmp_path)
    assert re.search(r"right \.+ +Passed", printed)
    assert "the output has 1 node, not 2" in printed


def test_the_debian_package(tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("rewrite-run_*.deb")
    assert "libprotobuf" in run("dpkg-deb", "--field", package, "Depends")
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    model = ROOT / "tests/data/mobilenetv3_qdq_u8.onnx"
    run(tmp_path / "root/usr/bin/rewrite-run", model, "--target", "hexagon", "-o", "out", cwd=tmp_path)
    assert (tmp_path / "out/hvx_kernels.h").is_file()
    assert (tmp_path / "root/usr/include/rewrite/rewrite.hpp").is_file()
