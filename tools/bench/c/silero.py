"""Compiles Silero VAD at a fixed chunk size, and runs it beside ONNX Runtime over a stream of chunks.

Each side carries its own state from chunk to chunk, so an error that builds up would show.

usage: pip download --no-deps silero-vad && .venv/bin/python tools/bench/c/silero.py silero_vad-*.whl
"""

import argparse
import ctypes
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnxruntime
from library import call

SECONDS = 16
TOLERANCE = 1e-4


def sound(rate: int) -> npt.NDArray[np.float32]:
    """Vowel-like syllables in every other second, over noise."""
    time = np.arange(SECONDS * rate) / rate
    pitch = 120 + 30 * np.sin(2 * np.pi * 0.7 * time)
    phase, glide = 2 * np.pi * np.cumsum(pitch) / rate, np.sin(2 * np.pi * 2.5 * time)
    formants = [550 + 250 * glide, 1500 - 500 * glide, 2500]
    voice = sum(
        np.sin(k * phase) / (1 + ((k * pitch - formant) / 90) ** 2) / k
        for k in range(1, 25)
        for formant in formants
    )
    loudness = np.sin(2 * np.pi * 2 * time) ** 2 * (time.astype(int) % 2)
    return np.asarray(voice * loudness + np.random.default_rng(0).normal(0, 0.002, time.size), np.float32)


def compare(binary: str, model: Path, rate: int) -> float:
    """The largest difference of a probability. A chunk is 32 ms, and is given with the 4 ms before it."""
    chunk, context, folder = rate * 32 // 1000, rate * 4 // 1000, model.with_name(str(rate))
    shapes = ["--shape", f"input=1,{context + chunk}", "--shape", "state=2,1,128"]
    subprocess.run([binary, model, "--target", "c", "-o", folder, *shapes], check=True, capture_output=True)
    sources = sorted(folder.glob("*.c"))
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *sources, "-lm", "-o", folder / "model.so"], check=True)
    library, session = ctypes.CDLL(str(folder / "model.so")), onnxruntime.InferenceSession(model)

    samples, pairs = sound(rate), []
    ours = theirs = np.zeros((2, 1, 128), np.float32)
    for start in range(0, samples.size - context - chunk, chunk):
        window = samples[None, start : start + context + chunk]
        expected, theirs = session.run(None, {"input": window, "state": theirs, "sr": np.array(rate)})
        outputs = call(library, folder / "model.h", [window, ours, np.array(rate)])
        assert outputs is not None
        probability, ours = (output.view(np.float32) for output in outputs)
        pairs.append((probability.item(), expected.item()))
    got, wanted = np.transpose(pairs)
    difference = float(np.abs(got - wanted).max())
    print(
        f"{rate} Hz: {len(pairs)} chunks, {(wanted > 0.5).sum()} of speech; they differ by {difference:.1e}"
    )
    return difference


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--binary", default="build/rewrite-run")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(arguments.wheel) as wheel:
        model = Path(name) / "silero_vad.onnx"
        model.write_bytes(wheel.read("silero_vad/data/silero_vad.onnx"))
        differences = [compare(arguments.binary, model, rate) for rate in (16000, 8000)]
    return 0 if all(difference <= TOLERANCE for difference in differences) else 1


if __name__ == "__main__":
    sys.exit(main())
