"""Runs a command with a toolchain that builds for glibc 2.17, on x86-64 or AArch64. It installs that first.

The compilers, Rust and the C library come from conda-forge. LLVM is the one that `make` uses, and for another processor
it is Debian's build of the same, unpacked. All of it lies in target/cross, and nothing is installed on the system.
"""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from machines import MACHINES, Machine
from system import ROOT, llvm_config, output

FOLDER = ROOT / "target/cross"
PREFIX = FOLDER / "toolchain"
OLDEST_GLIBC = "2.17"
# The standard library for another processor works only with the very `rustc` that built it.
RUST = "1.94.0"
GCC = "14.3.0"
STATIC_LIBRARIES = ["libz.a", "libzstd.a"]
# What the compiler is linked with, and then what the tests load.
DEBIAN_PACKAGES = [
    *["llvm-22-dev", "libclang-22-dev", "liblld-22", "zlib1g-dev", "libzstd-dev"],
    *["libc6", "libgcc-s1", "libstdc++6", "libgmp10", "libmpfr6", "ocl-icd-libopencl1"],
]


def is_current(folder: Path, packages: list[str]) -> bool:
    return (folder / "ready").exists() and (folder / "ready").read_text().split() == packages


def install_from_conda(prefix: Path, packages: list[str]) -> None:
    if is_current(prefix, packages):
        return
    conda = os.environ.get("CONDA", "micromamba")
    if not shutil.which(conda):
        raise SystemExit("The toolchain for the packages comes from conda-forge: install micromamba, or set CONDA.")
    print(f"Installing into {prefix}:", *packages, file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)
    output(conda, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages)
    (prefix / "ready").write_text("\n".join(packages))


def debian_root(machine: Machine) -> Path:
    """Unpacks Debian's packages for another processor. `apt` gets lists of its own, so the system's stay as they are."""
    root, state = FOLDER / f"debian-{machine.name}", FOLDER / "apt"
    if is_current(root, DEBIAN_PACKAGES):
        return root
    if not shutil.which("apt-get"):
        raise SystemExit(f"Building for {machine.name} here takes Debian's LLVM for it, and so needs Debian.")
    print(f"Unpacking into {root}:", *DEBIAN_PACKAGES, file=sys.stderr)
    for folder in (root, state):
        shutil.rmtree(folder, ignore_errors=True)
    (state / "lists/partial").mkdir(parents=True)
    (state / "status").touch()
    settings = {"Dir::State": state, "Dir::State::status": state / "status", "Dir::Cache": state}
    options = [f"-o{name}={value}" for name, value in settings.items()]
    options += [f"-oAPT::{name}={machine.debian}" for name in ("Architecture", "Architectures")]
    # Another vendor's source may fail, or lack this processor. The download tells if that matters.
    subprocess.run(["apt-get", "-qq", *options, "update"], check=False)
    subprocess.run(["apt-get", "-qq", *options, "download", *DEBIAN_PACKAGES], cwd=state, check=True)
    for package in state.glob("*.deb"):
        output("dpkg-deb", "--extract", package, root)
    shutil.rmtree(state)
    (root / "ready").write_text("\n".join(DEBIAN_PACKAGES))
    return root


def tool(machine: Machine, name: str) -> Path:
    return PREFIX / f"bin/{machine.name}-conda-linux-gnu-{name}"


def sysroot(machine: Machine, prefix: Path = PREFIX) -> Path:
    return prefix / f"{machine.name}-conda-linux-gnu/sysroot"


def install() -> None:
    packages = [f"rust={RUST}", "ocl-icd", "opencl-headers"]
    for machine in MACHINES.values():
        packages += [f"rust-std-{machine.triple}={RUST}", f"gxx_impl_{machine.conda}={GCC}"]
        packages += [f"sysroot_{machine.conda}={OLDEST_GLIBC}"]
    install_from_conda(PREFIX, packages)


def own_library(name: str) -> Path:
    beside_llvm = Path(llvm_config("--libdir"), name)
    return beside_llvm if beside_llvm.exists() else Path(output("c++", f"-print-file-name={name}").strip())


def libraries(machine: Machine) -> Path:
    """A folder with only the libraries that the toolchain lacks. Those around them would bring the newer C library."""
    folder = FOLDER / f"lib-{machine.name}"
    folder.mkdir(exist_ok=True)
    if machine.is_foreign:
        debian = debian_root(machine) / f"usr/lib/{machine.name}-linux-gnu"
        sources = [debian / name for name in [*STATIC_LIBRARIES, "libmpfr.so.6", "libOpenCL.so.1"]]
    else:
        sources = [*map(own_library, STATIC_LIBRARIES), PREFIX / "lib/libOpenCL.so.1"]
    for source in sources:
        (folder / source.name).unlink(missing_ok=True)
        (folder / source.name).symlink_to(source)
    output(tool(machine, "gcc"), "-O2", "-fPIC", "-c", "packaging/old_glibc.c", "-o", folder / "old_glibc.o")
    output(tool(machine, "ar"), "rcs", folder / "libold_glibc.a", folder / "old_glibc.o")
    return folder


def linker_flags(machine: Machine) -> list[str]:
    # The shared libraries of the tests may need a newer C library, and get one when they run.
    return [f"-L{libraries(machine)}", "-lold_glibc", "-Wl,--allow-shlib-undefined"]


def environment(machine: Machine) -> dict[str, str]:
    """With it, Cargo builds for the machine into target/cross."""
    install()
    gcc_folder = Path(output(tool(machine, "gcc"), "-print-libgcc-file-name").strip()).parent
    suffix = machine.triple.replace("-", "_")
    settings = {
        "PATH": f"{PREFIX}/bin:{os.environ['PATH']}",
        "CARGO_BUILD_TARGET": machine.triple,
        "CARGO_TARGET_DIR": str(FOLDER),
        "CARGO_ENCODED_RUSTFLAGS": "\x1f".join(f"-Clink-arg={flag}" for flag in linker_flags(machine)),
        "FERROCL_BUILTINS_CACHE": os.environ.get("FERROCL_BUILTINS_CACHE", str(ROOT / "target/builtins")),
        "CC_SHELL_ESCAPED_FLAGS": "1",
        f"CC_{suffix}": str(tool(machine, "gcc")),
        f"AR_{suffix}": str(tool(machine, "ar")),
        f"CXXFLAGS_{suffix}": shlex.join([f"--sysroot={sysroot(machine)}", f"--gcc-install-dir={gcc_folder}"]),
    }
    # Build scripts take this machine's linker. Naming both each time lets the two builds share them.
    for each in MACHINES.values():
        settings[f"CARGO_TARGET_{each.triple.replace('-', '_').upper()}_LINKER"] = str(tool(each, "gcc"))
    llvm = debian_root(machine) / "usr/lib/llvm-22/lib" if machine.is_foreign else llvm_config("--libdir")
    return {**os.environ, **settings, "LLVM_TARGET_LIBDIR": str(llvm)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=MACHINES)
    parser.add_argument("command", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    settings = environment(MACHINES[options.machine])
    if options.command:
        os.execvpe(options.command[0], options.command, settings)


if __name__ == "__main__":
    main()
