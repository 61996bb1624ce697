"""Folds, runs of `darkfield train` and tables, for cross_validate.py and sweep.py."""

import argparse
import csv
import io
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Figures = dict[str, float]
Row = list[str]

BUILT = Path(__file__).resolve().parents[1] / "build/darkfield"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--folds", type=positive, default=5, metavar="N", help="of cross-validation; 5 by default")
    add("--jobs", type=positive, default=1, metavar="N", help="runs side by side")
    add("--keep", type=Path, metavar="DIR", help="keep each run's weights, cfg and log there")
    add("--save", type=Path, metavar="FILE", help="also write the results as JSON")
    add("--program", default=str(BUILT) if BUILT.exists() else "darkfield", help="darkfield's path")
    add("-i", dest="gpu_index", metavar="N", help="as for darkfield")
    add("-nogpu", action="store_true", help="as for darkfield")
    add("--threads", type=positive, metavar="N", help="of each run; by default the jobs share all")


def refuse_keys(keys: list[str], own: list[str]) -> None:
    for key in keys:
        if (name := key.partition("=")[0]).removeprefix("net.") in own:
            raise ValueError(f"leave out {name}=, which this script sets for each run")


def with_absolute_file(row: Row, folder: Path) -> Row | None:
    """The row with its file name made absolute, or None if no cell names an existing file."""
    for column, cell in enumerate(row):
        for path in (folder / cell.strip(), Path(cell.strip())):
            if os.path.isfile(path):
                return [*row[:column], str(path.absolute()), *row[column + 1 :]]
    return None


def read_table(path: Path) -> tuple[str, list[Row], list[Row]]:
    """The separator, the titles and header, and the samples. Only the paths are changed."""
    data = path.read_bytes()
    wide = data.startswith((b"\xff\xfe", b"\xfe\xff"))
    text = data.decode("utf-16" if wide else "utf-8-sig", "surrogateescape")
    for separator in "\t;,":
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
        rows = [row for row in reader if "".join(row).strip() and not row[0].startswith("#")]
        found = [with_absolute_file(row, path.parent) for row in rows]
        if any(found):
            first = next(index for index, row in enumerate(found) if row)
            for row, sample in zip(rows[first:], found[first:], strict=True):
                if not sample:
                    raise ValueError(f"{path}: no file of the row '{separator.join(row)}' exists")
            return separator, rows[:first], [row for row in found if row]
    raise ValueError(f"{path}: no row names a file that exists")


def write_folds(table: Path, count: int, folder: Path) -> list[list[str]]:
    """Each fold's keys. Fold k tests on the rows whose index is k modulo the count."""
    separator, head, rows = read_table(table)
    if not 2 <= count <= len(rows):
        raise ValueError(f"--folds must be from 2 to {len(rows)}, the samples of {table}")

    def write(name: str, part: list[Row]) -> Path:
        path = folder / name
        with path.open("w", newline="", encoding="utf-8", errors="surrogateescape") as file:
            csv.writer(file, delimiter=separator, lineterminator="\n").writerows(head + part)
        return path

    keys = []
    for fold in range(count):
        rest = [row for index, row in enumerate(rows) if index % count != fold]
        train, test = write(f"train{fold}.csv", rest), write(f"test{fold}.csv", rows[fold::count])
        keys.append([f"train={train}", f"valid={test}"])
    return keys


def train_all(options: argparse.Namespace, folder: Path, runs: dict[str, list[str]]) -> list[Json]:
    """The report of each named list of arguments. That of a failed run has only `error`."""
    threads = options.threads
    if not threads and options.jobs > 1:
        threads = max(1, len(os.sched_getaffinity(0)) // min(options.jobs, len(runs)))
    common = ["--json", "-q", *["-nogpu"] * options.nogpu]
    common += ["-i", options.gpu_index] if options.gpu_index else []
    common += ["--threads", str(threads)] if threads else []

    def train(name: str) -> Json:
        outputs = ["-o", str(folder / f"{name}.weights"), "-o", str(folder / f"{name}.log.csv")]
        command = [options.program, "train", options.job, *runs[name], *outputs, *common]
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace")
        messages = finished.stderr.splitlines()
        ending = f"failed with status {finished.returncode}" if finished.returncode else "done"
        sys.stderr.write("".join(f"{name}: {line}\n" for line in [*messages, ending]))
        if finished.returncode:
            return {"error": messages[-1] if messages else ending}
        report: Json = json.loads(finished.stdout)
        return report

    with ThreadPoolExecutor(options.jobs) as pool:
        return list(pool.map(train, runs))


def figures(report: Json) -> Figures:
    """The metrics of a run, or none if it failed."""
    if "error" in report:
        return {}
    valid = report.get("valid") or {}
    found = {name: valid.get(name) for name in ("accuracy", "rmse", "mae")}
    found |= {"valid_loss": valid.get("loss"), "loss": report.get("loss")}
    found["seconds"] = report["seconds"]["total"]
    return {name: value for name, value in found.items() if value is not None}


def summary(reports: list[Json]) -> dict[str, Figures]:
    """The mean and standard deviation over folds, which are empty if one of them failed."""
    rows = [figures(report) for report in reports]
    columns = {key: [row[key] for row in rows] for key in rows[0] if all(key in r for r in rows)}
    return {
        "mean": {key: statistics.fmean(values) for key, values in columns.items()},
        "deviation": {key: statistics.stdev(values) for key, values in columns.items()},
    }


def print_table(heading: str, rows: dict[str, Figures]) -> None:
    columns = list(dict.fromkeys(key for row in rows.values() for key in row))
    width = max(map(len, [heading, *rows]))
    print(f"{heading:<{width}}" + "".join(f"{key:>12}" for key in columns))
    for name, row in rows.items():
        cells = "".join(f"{row[key]:12.4g}" if key in row else " " * 12 for key in columns)
        print(f"{name:<{width}}" + (cells if row else f"{'failed':>12}"))


def run_script(
    parser: argparse.ArgumentParser, work: Callable[[argparse.Namespace, Path], Json]
) -> None:
    """Calls work with the options and a folder for its files. Its result counts `failed` runs."""
    options = parser.parse_intermixed_args()
    if not shutil.which(options.program):
        parser.error(f"{options.program} is not a program; see --program")
    if options.save and not options.save.parent.is_dir():
        parser.error(f"--save: there is no folder {options.save.parent}")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.keep or Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            result = work(options, folder)
        if options.save:
            options.save.write_text(json.dumps(result, indent=1) + "\n")
    except (OSError, ValueError, csv.Error) as error:
        sys.exit(f"{parser.prog}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    sys.exit(1 if result["failed"] else 0)
