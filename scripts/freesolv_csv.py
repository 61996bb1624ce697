#!/usr/bin/env python3
"""Makes the CSVs that `darkfield train hydration` takes from a copy of the FreeSolv database.

OUTPUT gets the molecules, all.csv, and trainK.csv and testK.csv for five folds. The rows are sorted
by id, and fold K tests on those whose index is K modulo 5.
"""

import argparse
import csv
import re
import sys
import tarfile
from pathlib import Path, PurePosixPath

FOLDS = 5


def measured_values(path: Path) -> dict[str, float]:
    """The experimental free energy in kcal/mol, by id."""
    values = {}
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        fields = [field.strip() for field in line.split(";")]
        # The id becomes a file's name.
        if not re.fullmatch(r"[\w-]+", fields[0]) or fields[0] in values:
            raise ValueError(f"{path}:{number}: '{fields[0][:40]}' is not a new id")
        try:
            values[fields[0]] = float(fields[3])
        except (IndexError, ValueError):
            raise ValueError(f"{path}:{number}: the fourth field is not a number") from None
    if len(values) < FOLDS:
        raise ValueError(f"{path} has too few molecules for {FOLDS} folds")
    return values


def molecules(database: Path, types: str) -> dict[str, bytes]:
    """The MOL2 files, by id. An archive is only read, so its paths and links decide nothing."""
    folder = database / f"mol2files_{types}"
    if folder.is_dir():
        return {path.stem: path.read_bytes() for path in folder.glob("*.mol2")}
    archive = folder.with_suffix(".tar.gz")
    if not archive.exists():
        raise ValueError(f"{database} has neither {folder.name}/ nor {archive.name}; see --types")
    found = {}
    with tarfile.open(archive) as members:
        for member in members:
            name = PurePosixPath(member.name)
            if member.isfile() and name.suffix == ".mol2" and (file := members.extractfile(member)):
                found[name.stem] = file.read()
    return found


def write_csv(path: Path, rows: list[tuple[str, float]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([("file", "target"), *rows])


def convert(database: Path, output: Path, types: str) -> None:
    values = measured_values(database / "database.txt")
    files = molecules(database, types)
    if missing := sorted(set(values) - set(files)):
        raise ValueError(f"mol2files_{types} lacks {len(missing)} of the ids, such as {missing[0]}")
    (output / types).mkdir(parents=True, exist_ok=True)
    for name in values:
        (output / types / f"{name}.mol2").write_bytes(files[name])

    rows = [(f"{types}/{name}.mol2", values[name]) for name in sorted(values)]
    write_csv(output / "all.csv", rows)
    print(f"{'file':<12}{'molecules':>9}\n{'all.csv':<12}{len(rows):>9}")
    for fold in range(FOLDS):
        train = [row for index, row in enumerate(rows) if index % FOLDS != fold]
        for name, part in ((f"train{fold}.csv", train), (f"test{fold}.csv", rows[fold::FOLDS])):
            write_csv(output / name, part)
            print(f"{name:<12}{len(part):>9}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    contents = "database.txt, and mol2files_TYPES as a folder or a .tar.gz"
    add("database", type=Path, metavar="DATABASE", help=f"a folder with {contents}")
    add("output", type=Path, metavar="OUTPUT", help="a folder")
    default = "sybyl, unless the copy has only gaff"
    add("--types", choices=["sybyl", "gaff"], help=f"the atom types; by default {default}")
    arguments = parser.parse_args()
    has_sybyl = any(arguments.database.glob("mol2files_sybyl*"))
    types = arguments.types or ("sybyl" if has_sybyl else "gaff")
    try:
        convert(arguments.database, arguments.output, types)
    except (OSError, EOFError, ValueError, tarfile.TarError) as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
