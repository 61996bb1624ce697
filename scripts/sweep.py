#!/usr/bin/env python3
"""Trains a job once for each value of a key, and prints the figures side by side.

For example: sweep.py hydration learning_rate 0.001 0.002 0.004 train=a.csv valid=b.csv
"""

import argparse
import re
from pathlib import Path

import training_runs as runs


def best_value(rows: dict[str, runs.Figures]) -> str | None:
    """The value with the best validation score, or None if there was no validation."""
    for figure, pick in (("accuracy", max), ("rmse", min)):
        if scores := {value: row[figure] for value, row in rows.items() if figure in row}:
            return pick(scores, key=scores.__getitem__)
    return None


def sweep(options: argparse.Namespace, folder: Path) -> runs.Json:
    keys = [word for word in options.words if "=" in word]
    values = list(dict.fromkeys(word for word in options.words if "=" not in word))
    if "=" in options.key or not values:
        raise ValueError("give the key and its values as separate words, as in: batch 16 32")
    runs.refuse_keys(keys, [options.key.removeprefix("net.")])
    folds: list[list[str]] = [[]]
    if options.cross_validate:
        runs.refuse_keys([options.key, *keys], ["train", "valid"])
        folds = runs.write_folds(options.cross_validate, options.folds, folder)

    named = {}
    for index, value in enumerate(values):
        name = f"{index}-" + re.sub(r"[^\w.+-]", "_", value)[-40:]
        for fold, data in enumerate(folds):
            suffix = f"-fold{fold}" if options.cross_validate else ""
            named[name + suffix] = [*data, f"{options.key}={value}", *keys]
    reports = runs.train_all(options, folder, named)

    results: list[runs.Json] = []
    for index, value in enumerate(values):
        own = reports[index * len(folds) : (index + 1) * len(folds)]
        summary = runs.summary(own) if options.cross_validate else {"mean": runs.figures(own[0])}
        results.append({"value": value, "runs": own, **summary})
    rows = {value: result["mean"] for value, result in zip(values, results, strict=True)}
    runs.print_table(options.key, rows)
    if best := best_value(rows):
        print(f"best: {options.key}={best}")
    failed = sum("error" in report for report in reports)
    asked = {"job": options.job, "key": options.key, "keys": keys}
    return {**asked, "values": results, "best": best, "failed": failed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("job", metavar="JOB", help="a cfg or a bundled job")
    add("key", metavar="KEY", help="the key to vary")
    add("words", nargs="+", metavar="VALUE", help="its values, and any KEY=VALUE for every run")
    add(
        "--cross-validate", type=Path, metavar="CSV", help="give each value the mean over its folds"
    )
    runs.add_options(parser)
    runs.run_script(parser, sweep)


if __name__ == "__main__":
    main()
