"""Holds Ferrocl's files. PyOpenCL finds the driver without importing this."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    """Becomes the `ferrocl` command."""
    # Python ignores these, and the programs that `ferrocl run` starts would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "bin/ferrocl", ["ferrocl", *sys.argv[1:]])
