"""Runs another processor's programs under QEMU, with no `binfmt_misc` and so with no root."""

from __future__ import annotations

import shlex
from pathlib import Path

from machines import Machine

# The driver looks for a compiler's build id in this many bytes.
PAGE = 4096
LONGEST_SCRIPT = 2048


def command(machine: Machine, root: Path) -> list[str]:
    """`root` holds the C library. The processor has all that Ferrocl uses, and no SVE, which is slow to emulate."""
    processor = "neoverse-n1" if machine.name == "aarch64" else "max"
    return [f"qemu-{machine.name}", "-cpu", processor, "-L", str(root)]


def wrap(program: Path, emulator: list[str], script: Path) -> Path:
    """Writes a script that stands for the program. It ends in the program's head, and so has the same build id."""
    text = f'#!/bin/sh\nPATH=/usr/local/bin:/usr/bin:$PATH exec {shlex.join([*emulator, str(program)])} "$@"\n'
    with program.open("rb") as file:
        script.write_bytes(text.encode().ljust(LONGEST_SCRIPT, b"\n") + file.read(PAGE - LONGEST_SCRIPT))
    script.chmod(0o755)
    return script
