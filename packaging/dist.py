"""Packs the staged tree as a tarball, a Debian package and a wheel."""

from __future__ import annotations

import argparse
import io
import os
import tarfile
import tempfile
import time
from pathlib import Path

import backend
import contents
import machines
import notices
from contents import File
from system import ROOT, output

DEBIAN_PREFIX = "usr/lib/ferrocl"


def write_tarball(folder: Path, stage: Path) -> Path:
    name = f"ferrocl-{contents.version()}"
    tarball = folder / f"{name}-{machines.of_stage(stage).name}-linux.tar.gz"
    with tarfile.open(tarball, "w:gz", compresslevel=6) as archive:
        for path, file in contents.tree(stage).items():
            member = tarfile.TarInfo(f"{name}/{path}")
            member.size, member.mode, member.mtime = len(file.content), file.mode, int(time.time())
            archive.addfile(member, io.BytesIO(file.content))
    return tarball


def copyright_file(stage: Path) -> File:
    """Debian wants all licences in one file."""
    whole = notices.expression(machines.of_stage(stage))
    head = f"Ferrocl is under {notices.OWN_LICENSE}. With all that is linked in, this package is under\n{whole}.\n"
    return File(b"\n".join([head.encode(), *(file.content for file in contents.licences(stage).values())]))


def write_deb(folder: Path, stage: Path) -> Path:
    tree, machine = contents.tree(stage).items(), machines.of_stage(stage)
    files = {f"{'usr' if path.startswith('share/') else DEBIAN_PREFIX}/{path}": file for path, file in tree}
    files[f"usr/{contents.DOCUMENTS}/copyright"] = copyright_file(stage)
    files["etc/OpenCL/vendors/ferrocl.icd"] = File(f"/{DEBIAN_PREFIX}/lib/libferrocl.so\n".encode())
    major, minor = contents.least_glibc(stage)
    control = {
        "Package": "ferrocl",
        "Version": contents.version(),
        "Architecture": machine.debian,
        "Maintainer": "The Ferrocl project",
        "Installed-Size": sum(len(file.content) for file in files.values()) // 1024,
        "Depends": f"libc6 (>= {major}.{minor}), libgcc-s1 | libgcc1",
        "Recommends": "ocl-icd-libopencl1 | libopencl1",
        "Provides": "opencl-icd",
        "Section": "libs",
        "Priority": "optional",
        "Description": contents.SUMMARY,
    }
    files["DEBIAN/control"] = File("".join(f"{field}: {value}\n" for field, value in control.items()).encode())

    package = folder / f"ferrocl_{contents.version()}_{machine.debian}.deb"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "root")
        for path, file in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(file.content)
            (root / path).chmod(file.mode)
        (root / "usr/bin").mkdir()
        (root / "usr/bin/ferrocl").symlink_to("../lib/ferrocl/bin/ferrocl")
        output("dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, package)
    return package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stage", type=Path, default=contents.STAGE, help="the tree to pack")
    parser.add_argument("--into", type=Path, default=ROOT / "target/dist", help="where to put the packages")
    writers = {"tarball": write_tarball, "deb": write_deb, "wheel": backend.write_wheel}
    parser.add_argument("--only", choices=writers, help="the one package to write")
    options = parser.parse_args()
    # pip's own build may do with a link to a licence, but a package that is handed on needs the text.
    if lacking := notices.lacking_texts():
        raise SystemExit(f"This system has no text of the licence of: {'; '.join(lacking)}")
    os.umask(0o022)
    options.into.mkdir(parents=True, exist_ok=True)
    for write in [writers[options.only]] if options.only else writers.values():
        print(write(options.into.resolve(), options.stage.resolve()))


if __name__ == "__main__":
    main()
