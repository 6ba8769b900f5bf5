"""What every package holds: the staged tree, the manual, and the licences of all that is linked in."""

from __future__ import annotations

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
STAGE = ROOT / "target/stage"
SUMMARY = "OpenCL 3.1 driver for CPUs and NVIDIA GPUs"
LICENSE = "MIT OR Apache-2.0"
DOCUMENTS = "share/doc/ferrocl"
SHIPPED_CRATES = ["ferrocl-icd", "ferrocl-compiler", "ferrocl-layer", "ferrocl-cli"]
# The Debian packages whose static libraries end up in the compiler.
LINKED_PACKAGES = {
    "LLVM, Clang and lld": "llvm-22-dev",
    "libstdc++": "g++",
    "zlib": "zlib1g-dev",
    "Zstandard": "libzstd-dev",
}


@dataclass(frozen=True)
class File:
    content: bytes
    mode: int = 0o644


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def version() -> str:
    return str(re.findall(r'^version = "(.+)"$', (ROOT / "Cargo.toml").read_text("utf-8"), re.MULTILINE)[0])


def staged(stage: Path) -> dict[str, File]:
    paths = sorted(path for path in stage.glob("*/*") if path.suffix != ".new")
    return {str(path.relative_to(stage)): File(path.read_bytes(), 0o755) for path in paths}


def least_glibc(stage: Path) -> tuple[int, int]:
    """The newest version of the C library that any staged file asks for."""
    headers = output("objdump", "--private-headers", *stage.glob("*/*"))
    return max((int(major), int(minor)) for major, minor in re.findall(r"GLIBC_(\d+)\.(\d+)", headers))


def linked_crates() -> list[dict[str, Any]]:
    metadata = json.loads(
        output("cargo", "metadata", "--format-version=1", "--filter-platform=x86_64-unknown-linux-gnu")
    )
    packages = {package["id"]: package for package in metadata["packages"]}
    dependencies = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    reached = [key for key, package in packages.items() if package["name"] in SHIPPED_CRATES]
    for key in reached:
        for dependency in dependencies[key]:
            if dependency["pkg"] not in reached and any(use["kind"] is None for use in dependency["dep_kinds"]):
                reached.append(dependency["pkg"])
    return sorted((packages[key] for key in reached if packages[key]["source"]), key=lambda package: package["name"])


def notices() -> str:
    """Each licence text once, under the names of all that it covers."""
    covered: dict[str, list[str]] = {}
    for name, package in LINKED_PACKAGES.items():
        notice = Path("/usr/share/doc", package, "copyright")
        text = notice.read_text("utf-8") if notice.exists() else f"See the notice of the Debian package {package}.\n"
        covered.setdefault(text, []).append(name)
    rust = f"Copyright The Rust Project Developers, under {LICENSE}.\n"
    covered[rust] = ["The Rust standard library"]
    for crate in linked_crates():
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        licences = [
            path for path in files if path.is_file() and re.match("LICEN|COPY|NOTICE|UNLICEN", path.name.upper())
        ]
        texts = [path.read_text("utf-8", "replace") for path in licences]
        for text in texts or [f"Copyright {', '.join(crate['authors'])}, under {crate['license']}.\n"]:
            covered.setdefault(text, []).append(f"{crate['name']} {crate['version']}")
    rule = "=" * 79
    return "\n".join(f"{rule}\n{', '.join(names)}\n{rule}\n{text}" for text, names in covered.items())


def licences() -> dict[str, File]:
    own = {path.name: File(path.read_bytes()) for path in sorted(ROOT.glob("LICENSE-*"))}
    return {**own, "THIRD-PARTY-NOTICES": File(notices().encode())}


def tree(stage: Path) -> dict[str, File]:
    """The files of an installation, by their path below its prefix."""
    pages = sorted([*ROOT.glob("README.md"), *(path for path in ROOT.glob("docs/**/*") if path.is_file())])
    documents = {**licences(), **{str(path.relative_to(ROOT)): File(path.read_bytes()) for path in pages}}
    return {**staged(stage), **{f"{DOCUMENTS}/{name}": file for name, file in documents.items()}}
