"""Runs the wheel and the tarball of one processor under old C libraries, each with its own dynamic loader."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import contents
import emulator
import toolchain
from machines import MACHINES, Machine
from system import ROOT, output

INPUTS = ROOT / "crates/tools/cli/tests/inputs"
HOSTS = ROOT / "tests/system/hosts"
# The driver starts its compiler in another way on an old C library, and must keep the same promises to its host.
SCENES = {
    "guest": ["share_no_descriptors", "close_all_descriptors", "reap_or_ignore_children", "fork_beside_busy_threads"],
    "process": ["wait_for_all_children", "wait_as_a_reaper", "main_thread_leaves"],
}
# RHEL 8 has it. Its `posix_spawn` is unlike both the older and the newer ones.
MIDDLE_GLIBC = "2.28"
# What manylinux2014 allows, beside the dynamic loader.
NEEDED = {"libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0", "libutil.so.1", "libgcc_s.so.1"}
NEWEST_LIBGCC = (4, 8)


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise SystemExit(complaint)


def unpack(machine: Machine, packages: Path, scratch: Path) -> list[Path]:
    """Gives the two trees. pip takes the wheel as it would on the oldest system."""
    name = f"ferrocl-{contents.version()}"
    output("tar", "-C", scratch, "-xf", packages / f"{name}-{machine.name}-linux.tar.gz")
    install = [sys.executable, "-m", "pip", "-q", "--disable-pip-version-check", "install", "--no-index", "ferrocl"]
    only = ["--only-binary=:all:", f"--platform=manylinux2014_{machine.name}"]
    output(*install, *only, "--find-links", packages, "--target", scratch / "site")
    return [scratch / name, scratch / "site/ferrocl_driver"]


def check_symbols(machine: Machine, tree: Path) -> None:
    for file in [*tree.glob("bin/*"), *tree.glob("lib*/*")]:
        headers = output("readelf", "--dynamic", "--version-info", file)
        needed = set(re.findall(r"Shared library: \[(.*)]", headers)) - {Path(machine.dynamic_loader).name}
        require(needed <= NEEDED, f"{file} needs {needed - NEEDED}")
        for library, newest in [("GLIBC", (2, 17)), ("GCC", NEWEST_LIBGCC)]:
            for major, minor in re.findall(rf"{library}_(\d+)\.(\d+)", headers):
                require((int(major), int(minor)) <= newest, f"{file} needs {library}_{major}.{minor}")


def compile_hosts(machine: Machine, scratch: Path) -> None:
    flags = ["-O2", "-w", f"-I{toolchain.PREFIX}/include", *toolchain.linker_flags(machine), "-l:libOpenCL.so.1"]
    for name in ("workload", "launcher"):
        output(toolchain.tool(machine, "gcc"), INPUTS / f"{name}.c", "-o", scratch / name, *flags)
    for name in SCENES:
        output(
            toolchain.tool(machine, "gcc"),
            HOSTS / f"{name}.c",
            "-o",
            scratch / name,
            "-pthread",
            "-ldl",
            "-lrt",
            *flags,
        )


class System:
    """Runs programs on one C library."""

    def __init__(self, machine: Machine, root: Path, folder: Path) -> None:
        self.machine, self.root, self.folder = machine, root, folder
        self.settings = {"PATH": os.environ["PATH"], "FERROCL_CACHE_DIR": str(folder / "cache")}
        if machine.is_foreign:
            libgcc = output(toolchain.tool(machine, "gcc"), "-print-file-name=libgcc_s.so.1").strip()
            (folder / "libgcc_s.so.1").symlink_to(libgcc)
            self.settings["LD_LIBRARY_PATH"] = str(folder)
        else:
            (folder / "ld").symlink_to(root / machine.dynamic_loader.lstrip("/"))
            self.settings["LD_LIBRARY_PATH"] = f"{root}/lib64:{toolchain.PREFIX}/lib"

    def adopt(self, program: Path, beside: Path) -> Path:
        """Gives a copy in `beside` that starts with this system's dynamic loader."""
        copy = beside / f"{program.name}-{self.folder.name}"
        if self.machine.is_foreign:
            return emulator.wrap(program, emulator.command(self.machine, self.root), copy)
        # A program that the loader is told to run would not find its own file, so the loader's name is written over.
        usual, own = self.machine.dynamic_loader.encode(), bytes(self.folder / "ld")
        copy.write_bytes(program.read_bytes().replace(usual, own.ljust(len(usual), b"\0"), 1))
        copy.chmod(0o755)
        return copy

    def expect(self, phrase: str, *command: str | Path, status: int = 0) -> None:
        ran = subprocess.run(command, env=self.settings, cwd=INPUTS, check=False, capture_output=True, text=True)
        said = ran.stdout + ran.stderr
        require(ran.returncode == status, f"{command} ended with {ran.returncode}:\n{said}")
        require(phrase in said, f"{command} did not say {phrase!r}:\n{said}")


def try_tree(machine: Machine, tree: Path, root: Path, hosts: Path | None) -> None:
    """With no `hosts`, the system has no ICD loader, and only the tool itself runs. The cache starts empty."""
    # The folder's name must fit where that of the dynamic loader stands.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        system = System(machine, root, Path(folder))
        ferrocl = system.adopt(tree / "bin/ferrocl", tree / "bin")
        system.settings["FERROCL_COMPILER"] = str(system.adopt(tree / "libexec/ferrocl-compiler", system.folder))
        system.expect("ferrocl_entry_scale", ferrocl, "build", "shapes.cl", "--emit", "asm")
        # This program binary was made on x86-64.
        system.expect(
            "ferrocl_entry_", ferrocl, "build", ROOT / "tests/system/fixtures/program-v2.bin", "--emit", "asm"
        )
        if hosts:
            workload, launcher = (system.adopt(hosts / name, system.folder) for name in ("workload", "launcher"))
            system.expect("value 6,", ferrocl, "run", "--", workload, "3")
            # The profiler takes whichever driver the loader offers.
            system.settings["OCL_ICD_VENDORS"] = str(tree / "lib/libferrocl.so")
            system.expect("twice", ferrocl, "profile", "--", workload, "3")
            system.expect("barrier divergence", ferrocl, "check", "--", launcher, "faults.cl", "", status=1)
        if hosts and not machine.is_foreign:
            for name, scenes in SCENES.items():
                host = system.adopt(hosts / name, system.folder)
                for scene in scenes:
                    shutil.rmtree(system.folder / "cache", ignore_errors=True)
                    system.expect("", ferrocl, "run", "--", host, scene)
    print(f"{tree.name} works for {machine.name} on {root.relative_to(ROOT)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=MACHINES)
    parser.add_argument("--packages", type=Path, default=ROOT / "target/dist", help="the folder that holds them")
    options = parser.parse_args()
    machine = MACHINES[options.machine]
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        trees = unpack(machine, options.packages.resolve(), scratch)
        compile_hosts(machine, scratch)
        for tree in trees:
            check_symbols(machine, tree)
        if machine.is_foreign:
            # Emulation is slow, and the two trees are alike. Only Debian's system has an ICD loader.
            try_tree(machine, trees[0], toolchain.sysroot(machine), None)
            try_tree(machine, trees[0], toolchain.debian_root(machine), scratch)
            return
        middle = toolchain.FOLDER / f"glibc-{MIDDLE_GLIBC}"
        toolchain.install_from_conda(middle, [f"sysroot_{machine.conda}={MIDDLE_GLIBC}"])
        for tree in trees:
            for prefix in (toolchain.PREFIX, middle):
                try_tree(machine, tree, toolchain.sysroot(machine, prefix), scratch)


if __name__ == "__main__":
    main()
