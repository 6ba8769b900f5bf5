"""What every package holds: the staged tree, the manual, and the licences of all that is linked in."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import machines
import notices
from system import ROOT, output

STAGE = ROOT / "target/stage"
SUMMARY = "OpenCL 3.1 driver for CPUs and NVIDIA GPUs"
DOCUMENTS = "share/doc/ferrocl"


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644


def version() -> str:
    return str(re.findall(r'^version = "(.+)"$', (ROOT / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0])


def staged(stage: Path) -> dict[str, File]:
    paths = sorted(path for path in stage.glob("*/*") if path.suffix != ".new")
    return {str(path.relative_to(stage)): File(path.read_bytes(), 0o755) for path in paths}


def least_glibc(stage: Path) -> tuple[int, int]:
    """The newest version of the C library that any staged file asks for."""
    headers = output("readelf", "--version-info", *stage.glob("*/*"))
    return max((int(major), int(minor)) for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", headers))


def licences(stage: Path) -> dict[str, File]:
    own = {path.name: File(path.read_bytes()) for path in sorted(ROOT.glob("LICENSE-*"))}
    return {**own, "THIRD-PARTY-NOTICES": File(notices.document(machines.of_stage(stage)).encode())}


def tree(stage: Path) -> dict[str, File]:
    """The files of an installation, by their path below its prefix."""
    pages = sorted([*ROOT.glob("README.md"), *(path for path in ROOT.glob("docs/**/*") if path.is_file())])
    documents = {**licences(stage), **{str(path.relative_to(ROOT)): File(path.read_bytes()) for path in pages}}
    return {**staged(stage), **{f"{DOCUMENTS}/{name}": file for name, file in documents.items()}}
