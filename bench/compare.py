"""Runs the benchmark's kernels on several drivers, and compares their times and results with the first one's."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cases import CASES

# Drivers may round differently, so the largest error is measured against the largest result.
TOLERANCE = 1e-3
# The driver comes before NumPy, since it may bring a newer C++ library than the system's.
START = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); import measure; measure.main(*sys.argv[2:])"


def measure(driver: str, device: str, folder: Path, names: list[str]) -> dict[str, float]:
    folder.mkdir(exist_ok=True)
    library = Path(driver).read_text().strip() if driver.endswith(".icd") else Path(driver).resolve()
    (folder / "driver.icd").write_text(f"{library}\n")
    environment = {**os.environ, "OCL_ICD_VENDORS": str(folder), "PYOPENCL_NO_CACHE": "1"}
    command = [sys.executable, "-B", "-c", START, str(library), device, str(folder), *names]
    run = subprocess.run(command, cwd=Path(__file__).parent, env=environment, stdout=subprocess.PIPE, check=False)
    if run.returncode != 0:
        sys.exit(f"the benchmark did not run on {driver}")
    return {name: float(seconds) for name, seconds in json.loads(run.stdout).items()}


def agree(first: Path, second: Path) -> bool:
    a, b = np.load(first), np.load(second)
    return bool(np.abs(a - b).max() <= TOLERANCE * np.abs(b).max() if a.dtype.kind == "f" else (a == b).all())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+", metavar="NAME=FILE", help="a driver's library or its .icd file")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="CASE")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    parser.add_argument("--rounds", type=int, default=3, help="the best one counts")
    parser.add_argument("--json", type=Path, help="where to write the speed-ups, as the yardstick does")
    options = parser.parse_args()
    drivers = {name: file for name, _, file in (driver.partition("=") for driver in options.drivers)}
    subject, *peers = drivers
    with tempfile.TemporaryDirectory() as temporary:
        folders = {name: Path(temporary, str(index)) for index, name in enumerate(drivers)}
        rounds = [
            {name: measure(file, options.device, folders[name], options.only) for name, file in drivers.items()}
            for _ in range(options.rounds)
        ]
        differing = [
            f"{case} on {peer}"
            for case in options.only
            for peer in peers
            if not agree(folders[subject] / f"{case}.npy", folders[peer] / f"{case}.npy")
        ]

    speed_ups = {}
    print(f"{'milliseconds':20}", *(f"{name:>9}" for name in drivers), " speed-up" if peers else "")
    for case in options.only:
        own, *others = (1e3 * min(times[name][case] for times in rounds) for name in drivers)
        if others:
            speed_ups[case] = min(others) / own
        print(f"{case:20}", *(f"{time:9.3f}" for time in (own, *others)), f"{speed_ups[case]:9.2f}" if others else "")
    if peers:
        print(f"geometric mean over the best peer of each case: {statistics.geometric_mean(speed_ups.values()):.2f}")
        if options.json:
            cases = {case: {"section": "kernel", "speedup": ratio} for case, ratio in speed_ups.items()}
            options.json.write_text(json.dumps({"cases": cases}, indent=1))
    if differing:
        sys.exit(f"results differ from those of {subject}: {', '.join(differing)}")


if __name__ == "__main__":
    main()
