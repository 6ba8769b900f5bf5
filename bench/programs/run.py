"""Runs third-party programs' own workloads on several drivers, and compares their speeds with the first one's."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from workloads import PROGRAMS, Rates


def environment(driver: str, home: Path) -> dict[str, str]:
    """The loader sees only this driver, and all caches are in `home`."""
    library = Path(Path(driver).read_text().strip() if driver.endswith(".icd") else driver).resolve()
    (home / "vendors").mkdir(parents=True)
    (home / "vendors" / "driver.icd").write_text(f"{library}\n")
    own = {"HOME": str(home), "XDG_CACHE_HOME": str(home / "cache"), "OCL_ICD_VENDORS": f"{home}/vendors/"}
    # A driver from conda-forge needs its own, newer C++ library.
    preloads = [path for folder in library.parents[:2] for path in folder.glob("libstdc++.so.6")]
    return {**os.environ, **own, "LD_PRELOAD": " ".join(map(str, preloads)), "OPENCV_OPENCL_DEVICE": ":CPU:"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+", metavar="NAME=FILE", help="a driver's library or its .icd file")
    parser.add_argument("--only", nargs="+", choices=PROGRAMS, default=list(PROGRAMS), metavar="PROGRAM")
    parser.add_argument("--rounds", type=int, default=2, help="the best one counts")
    parser.add_argument("--json", type=Path, help="where to write each driver's rates")
    options = parser.parse_args()
    drivers = {name: file for name, _, file in (driver.partition("=") for driver in options.drivers)}
    subject, *peers = drivers
    parts = [(program, part) for program in options.only for part in PROGRAMS[program][1]]
    turns = [(program, part, name) for program, part in parts for name in drivers]
    best: dict[str, Rates] = {name: {} for name in drivers}
    with tempfile.TemporaryDirectory() as folder:
        environments = {name: environment(drivers[name], Path(folder, str(at))) for at, name in enumerate(drivers)}
        for _ in range(options.rounds):
            for program, part, name in turns.copy():
                try:
                    for case, rate in PROGRAMS[program][0](environments[name], part):
                        best[name][f"{program} {case}"] = max(rate, best[name].get(f"{program} {case}", 0))
                except subprocess.SubprocessError as error:
                    print(f"{name} gave no figure: {error}", file=sys.stderr)
                    turns.remove((program, part, name))
                    if name == subject:
                        sys.exit(1)

    speed_ups = []
    print(f"{'higher is better':36}", *(f"{name:>10}" for name in drivers), " speed-up" if peers else "")
    for case, own in best[subject].items():
        rates = [best[name].get(case, 0) for name in peers]
        ratio = [own / max(rates)] if any(rates) else []
        speed_ups += ratio
        print(f"{case:36}", *(f"{rate:10.2f}" for rate in (own, *rates)), *(f"{each:9.2f}" for each in ratio))
    if speed_ups:
        print(f"geometric mean over the best peer of each case: {statistics.geometric_mean(speed_ups):.2f}")
    if options.json:
        options.json.write_text(json.dumps(best, indent=1))


if __name__ == "__main__":
    main()
