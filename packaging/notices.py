"""The licences of all that is linked into the packages. Their texts come from where the libraries themselves do."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from machines import Machine
from system import llvm_config, output

OWN_LICENSE = "MIT OR Apache-2.0"
SHIPPED_CRATES = ["ferrocl-icd", "ferrocl-compiler", "ferrocl-layer", "ferrocl-cli"]


@dataclass(frozen=True)
class Text:
    """A licence's text is the first file that has its phrase."""

    phrase: str
    # Below a prefix: the places of Debian, and of Fedora, Arch and their kin.
    places: list[str]
    conda_package: str


@dataclass(frozen=True)
class Library:
    """A static library that ends up in the compiler."""

    name: str
    license: str
    address: str
    texts: list[Text]


LIBRARIES = [
    Library(
        "LLVM, Clang and lld",
        "Apache-2.0 WITH LLVM-exception",
        "https://llvm.org/LICENSE.txt",
        [Text("LLVM Exceptions", ["share/doc/llvm-22-dev/copyright", "share/licenses/llvm*/*"], "llvmdev")],
    ),
    Library(
        "libstdc++",
        "GPL-3.0-or-later WITH GCC-exception-3.1",
        "https://www.gnu.org/licenses/gcc-exception-3.1.html",
        [
            Text(
                "GCC RUNTIME LIBRARY EXCEPTION",
                ["share/licenses/*gcc*/*", "share/licenses/libstdc++*/*", "share/doc/libstdc++-*-dev/copyright"],
                "libstdcxx",
            ),
            Text(
                "Version 3, 29 June 2007",
                ["share/common-licenses/GPL-3", "share/licenses/*gcc*/COPYING3", "share/licenses/spdx/GPL-3.0*"],
                "libstdcxx",
            ),
        ],
    ),
    Library(
        "zlib",
        "Zlib",
        "https://zlib.net/zlib_license.html",
        [Text("Mark Adler", ["share/doc/zlib1g-dev/copyright", "share/licenses/zlib*/*"], "zlib")],
    ),
    Library(
        "Zstandard",
        "BSD-3-Clause",
        "https://github.com/facebook/zstd/blob/dev/LICENSE",
        [Text("Redistribution and use", ["share/doc/libzstd-dev/copyright", "share/licenses/*zstd*/*"], "zstd")],
    ),
]


def candidates(text: Text) -> Iterator[Path]:
    for prefix in (Path(llvm_config("--prefix")), Path("/usr")):
        for place in text.places:
            yield from sorted(prefix.glob(place))
        # Conda leaves a package's licences in its cache.
        for record in sorted(prefix.glob(f"conda-meta/{text.conda_package}-[0-9]*.json")):
            unpacked = json.loads(record.read_text("utf-8")).get("extracted_package_dir", prefix)
            yield from sorted(Path(unpacked).glob("info/licenses/**/*"))


def find(text: Text) -> str | None:
    contents = (path.read_text("utf-8", "replace") for path in candidates(text) if path.is_file())
    return next((content for content in contents if text.phrase in content), None)


def lacking_texts() -> list[str]:
    return [library.name for library in LIBRARIES if None in map(find, library.texts)]


def linked_crates(machine: Machine) -> list[dict[str, Any]]:
    metadata = json.loads(output("cargo", "metadata", "--format-version=1", f"--filter-platform={machine.triple}"))
    packages = {package["id"]: package for package in metadata["packages"]}
    dependencies = {node["id"]: node["deps"] for node in metadata["resolve"]["nodes"]}
    reached = [key for key, package in packages.items() if package["name"] in SHIPPED_CRATES]
    for key in reached:
        for dependency in dependencies[key]:
            if dependency["pkg"] not in reached and any(use["kind"] is None for use in dependency["dep_kinds"]):
                reached.append(dependency["pkg"])
    return sorted((packages[key] for key in reached if packages[key]["source"]), key=lambda package: package["name"])


def expression(machine: Machine) -> str:
    """The SPDX expression for a whole package. A choice that includes MIT adds nothing to Ferrocl's own."""
    terms = [f"({OWN_LICENSE})", *(library.license for library in LIBRARIES)]
    for crate in linked_crates(machine):
        for term in crate["license"].replace("/", " OR ").split(" AND "):
            choices = term.strip("()").split(" OR ")
            if "MIT" not in choices or len(choices) == 1:
                terms.append(choices[0] if len(choices) == 1 else f"({' OR '.join(choices)})")
    return " AND ".join(dict.fromkeys(terms))


def document(machine: Machine) -> str:
    """Each licence text once, under the names of all that it covers."""
    covered: dict[str, list[str]] = {}
    for library in LIBRARIES:
        head = f"It is under {library.license}: {library.address}\n"
        covered["\n".join([head, *filter(None, map(find, library.texts))])] = [library.name]
    covered[f"Copyright The Rust Project Developers, under {OWN_LICENSE}.\n"] = ["The Rust standard library"]
    for crate in linked_crates(machine):
        files = sorted(Path(crate["manifest_path"]).parent.iterdir())
        licences = [
            path for path in files if path.is_file() and re.match("LICEN|COPY|NOTICE|UNLICEN", path.name.upper())
        ]
        texts = [path.read_text("utf-8", "replace") for path in licences]
        for text in texts or [f"Copyright {', '.join(crate['authors'])}, under {crate['license']}.\n"]:
            covered.setdefault(text, []).append(f"{crate['name']} {crate['version']}")
    rule = "=" * 79
    return "\n".join(f"{rule}\n{', '.join(names)}\n{rule}\n{text}" for text, names in covered.items())
