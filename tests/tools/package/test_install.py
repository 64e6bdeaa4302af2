"""A clone, an installation and the Debian package, used as a stranger would: from another folder.

Compiling a clone would take minutes, so it is configured and then given the binaries of the build under test.
"""

import ctypes
import os
import re
import shutil
import subprocess
import sys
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


def cached(name):
    (value,) = re.findall(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return value


def clone_and_configure(url, folder):
    """Gives the clone's build folder."""
    run("git", "clone", url, folder)
    settings = [f"-D{name}={cached(name)}" for name in ["CMAKE_BUILD_TYPE", "CMAKE_CXX_COMPILER"]]
    run("cmake", "-B", "build", "-G", "Ninja", *settings, cwd=folder)
    for binary in [BUILD / "rewrite-run", *BUILD.glob("librewrite_*.a")]:
        shutil.copy(binary, folder / "build")
    return folder / "build"


@pytest.fixture(scope="module")
def installed(git_url, tmp_path_factory):
    """A folder with an installation and a .deb, both of a clone that is gone."""
    folder = tmp_path_factory.mktemp("installed")
    build = clone_and_configure(git_url, folder / "checkout")
    run("cmake", "--install", build, "--prefix", folder / "first")
    run("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    shutil.rmtree(folder / "checkout")
    return folder


@pytest.fixture(scope="module")
def prefix(installed):
    return (installed / "first").rename(installed / "moved here")


@pytest.fixture(scope="module")
def package(installed):
    (package,) = installed.glob("rewrite-run_*.deb")
    return package


@pytest.fixture(scope="module")
def unpacked(package, installed):
    run("dpkg-deb", "--extract", package, installed / "root")
    return installed / "root/usr"


@pytest.fixture(scope="module")
def programs(git_url, prefix, unpacked, tmp_path_factory):
    """The folder for PATH, by the way in which the program came."""
    clone = clone_and_configure(git_url, tmp_path_factory.mktemp("clone") / "my clone")
    return {"clone": clone, "installation": prefix / "bin", "package": unpacked / "bin"}


def run_from(folder, *arguments, cwd):
    path = os.pathsep.join([str(folder), os.environ["PATH"]])
    return run("rewrite-run", *arguments, cwd=cwd, env=os.environ | {"PATH": path})


def test_nothing_leads_back_to_the_checkout(prefix, installed):
    for path in prefix.rglob("*"):
        assert path.resolve().is_relative_to(prefix.resolve())
        if path.suffix == ".cmake":
            assert str(installed) not in path.read_text()
    assert list(contents(prefix / "include")) == ["rewrite/rewrite.hpp"]


def test_rules_and_kernels_come_from_the_installation(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "copy", symlinks=True, ignore=shutil.ignore_patterns("*.a"))
    model = ROOT / "tests/data/mobilenetv3.onnx"
    command = [copy / "bin/rewrite-run", model, "--target", "c", "-o", tmp_path / "out"]
    for folder in ["kernels", "rules"]:
        shutil.rmtree(copy / "lib/rewrite" / folder)
        assert str(copy.resolve() / "lib/rewrite" / folder) in run(*command, status=1)


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_writes_what_it_does_in_the_checkout(programs, rewrite_run, tmp_path, target):
    shutil.copy(ROOT / "tests/data/mobilenetv3_qdq_u8.onnx", tmp_path / "model.onnx")
    name = "out" if target in ["c", "hexagon"] else "out.onnx"
    arguments = ["../model.onnx", "--target", target, "-o", name]
    for way in ["checkout", *programs]:
        (tmp_path / way).mkdir()
    rewrite_run(*arguments, cwd=tmp_path / "checkout")
    expected = tmp_path / "checkout" / name
    if name == "out":
        assert "model.h" in contents(expected)
    else:
        onnx.checker.check_model(expected)

    for way, folder in programs.items():
        run_from(folder, *arguments, cwd=tmp_path / way)
        assert contents(tmp_path / way / name) == contents(expected), way


def test_simulate_finds_its_harness_and_kernels(programs, tmp_path):
    (tmp_path / "table.ir").write_text(
        "graph main(x: u8[256]) { zero = tensor(u8[], 100)  return qnn.tanh(x, 0.02, zero, 0.3, zero) }"
    )
    compiler = f'"{sys.executable}" -m ziglang cc'
    for folder in programs.values():
        table = run_from(folder, "simulate", "table.ir", "--cc", compiler, cwd=tmp_path)
        assert " lut\n" in table
        assert "of 256 results, 0 are inexact and 0 wrong" in table


def test_the_documented_example(prefix, tmp_path):
    page = (ROOT / "docs/library.md").read_text()
    for name, text in re.findall(r"^`(\S+)`:\n\n```\w+\n(.*?)^```", page, re.M | re.S):
        (tmp_path / name).write_text(text)
    (commands,) = re.findall(r"^```sh\n(.*?)^```", page, re.M | re.S)
    settings = {
        "CMAKE_PREFIX_PATH": str(prefix),
        "CMAKE_GENERATOR": "Ninja",
        # A sanitizer's compiler and flags must reach whatever links to its libraries.
        "CXX": cached("CMAKE_CXX_COMPILER"),
        "CXXFLAGS": f"-Wall -Wextra -Werror {cached('CMAKE_CXX_FLAGS')}",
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


def test_the_package_holds_what_an_installation_does(unpacked, prefix):
    assert contents(unpacked).keys() == contents(prefix).keys()


def test_the_package_depends_on_each_library_that_the_program_links(package, unpacked):
    depends = {item.split()[0] for item in run("dpkg-deb", "--field", package, "Depends").split(",")}
    needed = re.findall(r"NEEDED +(\S+)", run("objdump", "-p", unpacked / "bin/rewrite-run"))
    assert any("tbb" in library for library in needed)
    provided = {Path(file).name for file in run("dpkg-query", "--listfiles", *depends).splitlines()}
    assert set(needed) <= provided
