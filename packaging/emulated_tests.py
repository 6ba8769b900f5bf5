"""Tests the AArch64 driver under QEMU. `make test-aarch64` runs this with the toolchain, after building both trees.

The driver is emulated, and starts this machine's own compiler, which makes the same code many times as fast.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import emulator
import toolchain
from machines import MACHINES
from system import ROOT

MACHINE = MACHINES["aarch64"]
STAGE = toolchain.FOLDER / "stage-aarch64"
BUILT = toolchain.FOLDER / MACHINE.triple / "release"
NATIVE_KERNELGEN = ROOT / "target/debug/kernelgen"
TESTS = "-p ferrocl-runtime -p ferrocl-builtins -p ferrocl-spmd --test runtime --test builtins --test kernels"
UNIT_TESTS = "-p ferrocl-os -p ferrocl-cpu -p ferrocl-runtime --lib"
# These start programs for the same processor, which an emulated program cannot do, or do not use the driver at all.
SKIPPED = ["older_processors", "lavapipe", "sharing::", "library::"]


def run(*command: str | Path, **settings: str) -> bool:
    own = {"FERROCL_COMPILER": str(ROOT / "target/stage/libexec/ferrocl-compiler"), "FERROCL_TEST_STAGE": str(STAGE)}
    cache = {"FERROCL_CACHE_DIR": str(toolchain.FOLDER / "test-cache")}
    return (
        subprocess.run(command, cwd=ROOT, env={**os.environ, **own, **cache, **settings}, check=False).returncode == 0
    )


def crates(qemu: list[str], _: int) -> bool:
    cargo = [
        "cargo",
        "test",
        "--release",
        "--no-fail-fast",
        f"--config=target.{MACHINE.triple}.runner={json.dumps(qemu)}",
    ]
    skips = [f"--skip={name}" for name in SKIPPED]
    # The built-in functions get fewer arguments than at home, unless more are asked for.
    fewer = {"FERROCL_TEST_SAMPLES": "200", "FERROCL_TEST_STEP": "65521"}
    settings = {name: os.environ.get(name, value) for name, value in fewer.items()}
    from_outside = run(*cargo, *TESTS.split(), "--", *skips, **settings)
    return run(*cargo, *UNIT_TESTS.split()) and from_outside


def yardstick(qemu: list[str], _: int) -> bool:
    command = ["bench/yardstick/yardstick", f"ferrocl={STAGE}/lib/libferrocl.so", "--check-only", "--only=kernel"]
    compiler = {"CC": shlex.quote(str(toolchain.tool(MACHINE, "gcc")))}
    flags = {
        "CFLAGS": shlex.quote(f"-I{toolchain.PREFIX}/include"),
        "LDFLAGS": shlex.join(toolchain.linker_flags(MACHINE)),
    }
    return run(*command, "--timeout=600", f"--runner={shlex.join(qemu)}", **compiler, **flags)


def kernels(qemu: list[str], count: int) -> bool:
    """They are generated and evaluated on this machine, and only run under QEMU."""
    if not run("cargo", "build", "--release", "-p", "ferrocl-kernelgen"):
        return False
    worker = emulator.wrap(BUILT / "kernelgen", qemu, toolchain.FOLDER / "kernelgen-aarch64")
    return run(NATIVE_KERNELGEN, "run", f"--count={count}", "--cpu=aarch64,aarch64-v8.2", "--worker", worker)


def main() -> int:
    parts = {part.__name__: part for part in (crates, yardstick, kernels)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="the one part to run")
    parser.add_argument("--count", type=int, default=3000, help="how many random kernels")
    options = parser.parse_args()
    if not MACHINE.is_foreign:
        raise SystemExit("This machine needs no emulator: run `make test`.")
    qemu = emulator.command(MACHINE, toolchain.debian_root(MACHINE))
    failed = [name for name, part in parts.items() if options.only in (None, name) and not part(qemu, options.count)]
    print(f"These failed: {', '.join(failed)}" if failed else "All passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
