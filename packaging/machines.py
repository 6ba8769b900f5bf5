"""The processors that packages are made for, under the names that each tool has for them."""

from __future__ import annotations

import platform
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    name: str
    debian: str
    conda: str
    elf_number: int
    dynamic_loader: str

    @property
    def triple(self) -> str:
        return f"{self.name}-unknown-linux-gnu"

    @property
    def is_foreign(self) -> bool:
        return self.name != platform.machine()


MACHINES = {
    "x86_64": Machine("x86_64", "amd64", "linux-64", 62, "/lib64/ld-linux-x86-64.so.2"),
    "aarch64": Machine("aarch64", "arm64", "linux-aarch64", 183, "/lib/ld-linux-aarch64.so.1"),
}


def of_stage(stage: Path) -> Machine:
    """Reads `e_machine` in the header of the staged driver."""
    with (stage / "lib/libferrocl.so").open("rb") as driver:
        number = int.from_bytes(driver.read(20)[18:], "little")
    return next(machine for machine in MACHINES.values() if machine.elf_number == number)
