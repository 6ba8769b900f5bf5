"""How each program is run and its figures are read. All figures are rates."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import libraries
import sycl

Environment = dict[str, str]
Rates = dict[str, float]
Figures = Iterator[tuple[str, float]]

LONGEST_SECONDS = 90
HASHES = {"MD5": 0, "SHA-1": 100, "SHA-256": 1400, "SHA-512": 1700, "bcrypt": 3200}
FILTERS = {"avgblur": "=3", "convolution": "=0 -1 0 -1 5 -1 0 -1 0", "erosion": "", "sobel": "", "transpose": ""}
FRAMES = 40


def output(environment: Environment, *command: str) -> str:
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=LONGEST_SECONDS, check=True
    ).stdout


def hashcat(environment: Environment, name: str) -> Figures:
    """Thousands of hashes a second."""
    options = f"--benchmark -m {HASHES[name]} -D 1 --force --quiet --machine-readable".split()
    yield name, float(output(environment, "hashcat", *options).strip().rpartition(":")[2]) / 1e3


def clpeak(environment: Environment, test: str) -> Figures:
    """Gigabytes or billions of operations a second."""
    text = output(environment, "clpeak", f"--{test}")
    for kind, rate in re.findall(r"^ +((?:float|double|int)\d*) +: ([\d.]+)$", text, re.MULTILINE):
        yield f"{test} {kind}", float(rate)


def ffmpeg(environment: Environment, name: str) -> Figures:
    """Frames of 720p a second, after the start."""
    options = ["-v", "error", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl", "-f", "lavfi"]
    options += ["-i", "testsrc2=s=1280x720"]
    chain = f"format=yuv420p,hwupload,{name}_opencl{FILTERS[name]},hwdownload,format=yuv420p"

    def seconds(frames: int) -> float:
        start = time.perf_counter()
        output(environment, "ffmpeg", *options, "-frames:v", str(frames), "-vf", chain, "-f", "null", "-")
        return time.perf_counter() - start

    start = min(seconds(2) for _ in range(2))
    yield name, FRAMES / (seconds(2 + FRAMES) - start)


def library(environment: Environment, operation: str) -> Figures:
    """Calls a second."""
    yield operation, float(output(environment, sys.executable, libraries.__file__, operation))


def dpnp(environment: Environment, operation: str) -> Figures:
    """Calls a second."""
    yield operation, float(output(environment, sys.executable, sycl.__file__, operation))


# Each part of a program runs in a process of its own, since a driver may hang or crash in it.
PROGRAMS: dict[str, tuple[Callable[[Environment, str], Figures], list[str]]] = {
    "hashcat": (hashcat, list(HASHES)),
    "clblast": (library, list(libraries.PRODUCTS)),
    "clpeak": (clpeak, ["global-bandwidth", "compute-sp", "compute-dp", "compute-integer"]),
    "opencv": (library, list(libraries.OPENCV)),
    "ffmpeg": (ffmpeg, list(FILTERS)),
    "dpnp": (dpnp, list(sycl.OPERATIONS)),
}
