"""The build backend that pip calls. It needs nothing but Python's standard library."""

from __future__ import annotations

import base64
import hashlib
import stat
import subprocess
import zipfile
from pathlib import Path

import contents
import machines
import notices
from contents import File
from system import ROOT

# PyOpenCL's own loader reads the `.icd` files in this folder, and looks there for the libraries that they name.
LOADER_FOLDER = "pyopencl/.libs"
PREFIX = "ferrocl_driver"


def write_wheel(folder: Path, stage: Path) -> Path:
    name = f"ferrocl-{contents.version()}"
    major, minor = contents.least_glibc(stage)
    machine, licences = machines.of_stage(stage), contents.licences(stage)
    platforms = [f"manylinux_{major}_{minor}_{machine.name}"]
    # An older pip knows only this name.
    if (major, minor) <= (2, 17):
        platforms.append(f"manylinux2014_{machine.name}")
    info = f"{name}.dist-info"
    metadata = (
        f"Metadata-Version: 2.4\nName: ferrocl\nVersion: {contents.version()}\nSummary: {contents.SUMMARY}\n"
        f"License-Expression: {notices.expression(machine)}\nRequires-Python: >=3.8\n"
    ) + "".join(f"License-File: {licence}\n" for licence in licences)
    tags = "".join(f"Tag: py3-none-{platform}\n" for platform in platforms)
    files = {f"{PREFIX}/{path}": file for path, file in contents.tree(stage).items()}
    files[f"{PREFIX}/__init__.py"] = File((ROOT / "packaging/ferrocl_driver/__init__.py").read_bytes())
    files[f"{LOADER_FOLDER}/ferrocl.icd"] = File(f"$ORIGIN/../../{PREFIX}/lib/libferrocl.so\n".encode())
    files[f"{info}/METADATA"] = File(metadata.encode())
    files.update({f"{info}/licenses/{licence}": file for licence, file in licences.items()})
    files[f"{info}/WHEEL"] = File(f"Wheel-Version: 1.0\nGenerator: ferrocl\nRoot-Is-Purelib: false\n{tags}".encode())
    files[f"{info}/entry_points.txt"] = File(f"[console_scripts]\nferrocl = {PREFIX}:main\n".encode())
    record = "".join(f"{path},sha256={digest(file)},{len(file.content)}\n" for path, file in files.items())
    files[f"{info}/RECORD"] = File(f"{record}{info}/RECORD,,\n".encode())

    wheel = folder / f"{name}-py3-none-{'.'.join(sorted(platforms))}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, file in files.items():
            member = zipfile.ZipInfo(path)
            member.external_attr = (stat.S_IFREG | file.mode) << 16
            archive.writestr(member, file.content, zipfile.ZIP_DEFLATED)
    return wheel


def digest(file: File) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(file.content).digest()).decode().rstrip("=")


def run(*command: str) -> None:
    """The command says by itself what went wrong."""
    status = subprocess.run(command, cwd=ROOT, check=False).returncode
    if status != 0:
        raise SystemExit(status)


def build_wheel(wheel_directory: str, config_settings: object = None, metadata_directory: object = None) -> str:
    run("scripts/require", "--check", "build")
    run("make", "stage")
    return write_wheel(Path(wheel_directory), contents.STAGE).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    name = f"ferrocl-{contents.version()}"
    metadata = f"Metadata-Version: 2.4\nName: ferrocl\nVersion: {contents.version()}\n"
    archive = Path(sdist_directory, f"{name}.tar.gz").resolve()
    extra = f"--add-virtual-file={name}/PKG-INFO:{metadata}"
    run("git", "archive", f"--prefix={name}/", extra, f"--output={archive}", "HEAD")
    return archive.name
