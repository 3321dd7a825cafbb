"""Time every feature beside a peer or a floor, and print one table, with the worst gap first.

docs/evidence/figures.md gives the method. To add a row, write a function under `@row`.
"""

import argparse
import json
import logging
import os
import platform
import sys
import warnings
from fnmatch import fnmatch
from importlib import import_module
from importlib.metadata import version
from pathlib import Path

from measuring import ROWS, UnavailableError, measure

# Libraries read these as they load, here and in the commands. Loky's sets the default of `jobs`.
THREADS = "OMP", "OPENBLAS", "MKL", "NUMBA"
ONE_THREAD = [*(f"{library}_NUM_THREADS" for library in THREADS), "LOKY_MAX_CPU_COUNT"]
SUBJECTS = "listeners", "files", "behaviour", "neural"


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {name.strip(): value.strip() for name, _, value in (x.partition(":") for x in lines)}
    flags = facts.get("flags", "").split()
    vectors = "AVX-512" if "avx512f" in flags else "AVX2" if "avx2" in flags else platform.machine()
    return (
        f"{facts.get('model name', platform.processor())} ({vectors}), {platform.system()}, "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, Numba {version('numba')}"
    )


def rounded(value, digits):
    return f"{float(f'{value:.{digits}g}'):,.10g}"


def duration(seconds):
    units = (3600, "h"), (1, "s"), (1e-3, "ms"), (1e-6, "µs")
    size, unit = next((each for each in units if seconds >= each[0]), units[-1])
    return f"{rounded(seconds / size, 3)} {unit}"


def table(results):
    lines = [
        "| Row | Work | Ours | Beside | Its time | Gap | Peak (MB) | Rounds |",
        "|---|---|--:|---|--:|--:|--:|--:|",
    ]
    gaps = {row: result["ours_s"] / result["other_s"] for row, result in results.items()}
    for row in sorted(results, key=gaps.get, reverse=True):
        result, gap = results[row], gaps[row]
        cells = [
            row.name,
            row.work,
            duration(result["ours_s"]),
            row.beside,
            duration(result["other_s"]),
            rounded(gap, 2) if gap >= 0.5 else f"1/{rounded(1 / gap, 2)}",
            f"{result['peak_mb']:,.0f}" if result["peak_mb"] else "",
            str(result["rounds"]),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    machines = "; ".join(sorted({result["machine"] for result in results.values()}))
    return "\n".join([f"CPU time on one thread: {machines}.", "", *lines])


def result_of(row, folder):
    if folder and (file := folder / f"{row.key}.json").exists():
        return json.loads(file.read_text())
    print(row.key, file=sys.stderr, flush=True)
    result = measure(row) | {"machine": machine()}
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(result))
    return result


def main():
    parser = argparse.ArgumentParser("python benchmarks/speed", description=__doc__)
    parser.add_argument("names", nargs="*", help="rows to run, such as ppm, ppm-100 or 'fit-*'")
    parser.add_argument("--quick", action="store_true", help="only the small inputs")
    parser.add_argument("--list", action="store_true", help="name the rows, and run none")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="save each row here, and reuse those saved"
    )
    options = parser.parse_args()
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    sys.path.append(str(Path(__file__).parents[2] / "tests"))  # the plain implementations
    logging.disable(logging.WARNING)
    for subject in SUBJECTS:
        import_module(subject)
    warnings.simplefilter("ignore")

    def is_called(row, name):
        return fnmatch(row.name, name) or row.key == name

    for name in options.names:
        if not any(is_called(row, name) for row in ROWS):
            parser.error(f"no row is called {name}; --list names them")
    chosen = [
        row
        for row in ROWS
        if any(is_called(row, name) for name in options.names or "*")
        and (row.is_quick or not options.quick)
    ]
    if options.list:
        print(*(f"{row.key:32}{row.work}" for row in chosen), sep="\n")
        return
    results, missing = {}, []
    for row in chosen:
        try:
            results[row] = result_of(row, options.keep)
        except UnavailableError as error:
            missing.append(f"Not measured: {row.key}, which needs {error}.")
    print(table(results), *missing, sep="\n\n")


if __name__ == "__main__":
    main()
