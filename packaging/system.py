"""The checkout, and the programs that tell about it."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


def llvm_config(option: str) -> str:
    return output(os.environ.get("LLVM_CONFIG", "llvm-config-22"), option).strip()
