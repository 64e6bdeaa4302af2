"""The wheel and `pip install` from a Git URL, each in an environment of its own and from another folder.

Compiling a clone would take minutes, so pip's compiler is handed the objects of the build under test. The
environments borrow their other packages from the one that runs the tests, and so need no network.
"""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
MODEL = ROOT / "tests/data/mobilenetv3_qdq_u8.onnx"
TARGETS = sorted(path.parent.name for path in ROOT.glob("rules/*/target.rules"))
OUTPUTS = {target: target if target in ["c", "hexagon"] else f"{target}.onnx" for target in TARGETS}
EACH_TARGET = """
import sys, onnx, rewrite_run
assert rewrite_run.__file__.startswith(sys.prefix)
for name in sys.argv[2:]:
    rewrite_run.run(onnx.load(sys.argv[1]), target=name.removesuffix(".onnx")).write("module/" + name)
"""
REUSING_LAUNCHER = """#!/bin/sh
for word; do [ "$previous" = -o ] && object=$word; previous=$word; done
[ -f "$BUILD/$object" ] && exec cp "$BUILD/$object" "$object"
exec "$@" -O0
"""
BESIDE_OTHERS = """
import importlib, os, sys
sys.setdlopenflags(os.RTLD_NOW | getattr(os, sys.argv[1]))
for name in sys.argv[2:]:
    importlib.import_module(name)
import numpy, onnx, onnxruntime, rewrite_run
model = onnx.parser.parse_model(
    '<ir_version: 9, opset_import: ["": 18]> main (float[2] x) => (float[2] y) { a = Relu(x) y = Relu(a) }'
)
model = rewrite_run.simplify(model, verify=True)
onnx.checker.check_model(model, full_check=True)
session = onnxruntime.InferenceSession(model.SerializeToString())
print(len(model.graph.node), session.run(None, {"x": numpy.float32([-1, 2])})[0])
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def install(folder, source, **variables):
    """Gives the `bin` folder of a new environment."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    pip = [folder / "bin/python", "-m", "pip"]
    # On its path, pip would take the unpacked wheel for an installation.
    environment = os.environ | variables | {"PYTHONPATH": ""}
    run(*pip, "install", "--no-index", "--no-build-isolation", source, env=environment)
    return folder / "bin"


@pytest.fixture(scope="module")
def from_wheel(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("environment") / "with a space", wheel)


@pytest.fixture(scope="module")
def from_git(wheel, git_url, tmp_path_factory):
    launcher = tmp_path_factory.mktemp("launcher") / "reuse"
    launcher.write_text(REUSING_LAUNCHER)
    launcher.chmod(0o755)
    variables = {"CMAKE_CXX_COMPILER_LAUNCHER": launcher, "BUILD": wheel.parents[1]}
    return install(tmp_path_factory.mktemp("environment"), f"git+{git_url}", **variables)


@pytest.fixture(scope="module")
def expected(rewrite_run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("expected")
    for target, name in OUTPUTS.items():
        rewrite_run(MODEL, folder / name, "--target", target)
    return contents(folder)


@pytest.mark.parametrize("way", ["from_wheel", "from_git"])
def test_each_target_writes_what_it_does_in_the_checkout(request, monkeypatch, expected, way):
    programs = request.getfixturevalue(way)
    monkeypatch.delenv("PYTHONPATH")
    os.mkdir("module")
    os.mkdir("program")
    run(programs / "python", "-c", EACH_TARGET, MODEL, *OUTPUTS.values())
    for target, name in OUTPUTS.items():
        run(programs / "rewrite-run", MODEL, f"program/{name}", "--target", target)
    assert {Path("c/model.h"), Path("onnx.onnx")} <= expected.keys()
    assert contents(Path("module")) == contents(Path("program")) == expected


def test_the_wheel_is_for_any_later_python_and_has_the_programs_version(wheel, rewrite_run):
    version = rewrite_run("--version").stdout.split()[1]
    assert wheel.name.startswith(f"rewrite_run-{version}-cp311-abi3-manylinux_")
    assert run(sys.executable, "-c", "import rewrite_run; print(rewrite_run.__version__)") == f"{version}\n"
    assert {"rewrite_run/py.typed", "rewrite_run/_native.pyi"} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheel_brings_its_libraries_and_exports_nothing(from_wheel):
    (package,) = from_wheel.parent.glob("lib/python*/site-packages/rewrite_run")
    module = package / "_native.abi3.so"
    for binary in [module, package / "home/rewrite-run"]:
        libraries = re.findall(r"(lib\w+)\S* => (.*)", run("ldd", binary))
        foreign = {name for name, path in libraries if not path.startswith(str(package.parent))}
        assert foreign <= {"libc", "libm", "libgcc_s", "libstdc", "libatomic", "libz"}
    assert run("nm", "--dynamic", "--defined-only", "--just-symbols", module).split() == ["PyInit__native"]


@pytest.mark.parametrize("scope", ["RTLD_LOCAL", "RTLD_GLOBAL"])
@pytest.mark.parametrize("order", ["rewrite_run onnx onnxruntime", "onnxruntime onnx rewrite_run"])
def test_protobuf_does_not_clash(scope, order):
    assert run(sys.executable, "-c", BESIDE_OTHERS, scope, *order.split()) == "1 [0. 2.]\n"
