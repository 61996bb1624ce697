"""A release's folder in tests/released: running its script, and comparing the results."""

import json
import math
import os
import shutil

import numpy as np
from programs import execute
from reference import PROGRAM, ROOT

RELEASED = ROOT / "tests/released"
# These depend on the machine, or may improve. Only their presence and type are promised.
FREE = {
    *"device devices cpu notes contents profile results method flops bytes verify".split(),
    *"seconds iteration_seconds evaluations_per_second".split(),
    *"sweeps colours error scaled_error".split(),
}


def releases():
    return sorted(RELEASED.glob("*.*/"), key=lambda path: [*map(int, path.name.split("."))])


def copy_files(release, folder):
    for part in ("inputs", "stored"):
        shutil.copytree(release / part, folder, dirs_exist_ok=True)


def kind_of(value):
    if isinstance(value, dict):
        return {key: kind_of(item) for key, item in value.items()}
    if isinstance(value, list):
        return {"<each>": kind_of(value[0])} if value else "<list>"
    return {bool: "<bool>", str: "<text>", type(None): "<null>"}.get(type(value), "<number>")


def promised(value):
    """The part of a report that later releases must give too."""
    if isinstance(value, dict):
        free = FREE | ({"iterations"} if "converged" in value else set())
        return {key: (kind_of if key in free else promised)(item) for key, item in value.items()}
    if isinstance(value, list):
        return [promised(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value


def results_of(release, folder):
    copy_files(release, folder)
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    execute("bash", "-x", release / "commands.sh", cwd=folder, env={"PATH": path})
    return {
        file.name: np.load(file).tolist() if file.suffix == ".npy" else json.loads(file.read_text())
        for file in sorted((folder / "out").iterdir())
    }


def differences(got, wanted, place="", scale=0):
    """Describes each place where `got` differs from a `promised` report. Extra keys are fine."""
    if isinstance(wanted, dict) and "<each>" in wanted and isinstance(got, list) and got:
        for item in got:
            yield from differences(item, wanted["<each>"], f"{place}[]")
    elif isinstance(wanted, dict) and isinstance(got, dict):
        for key, item in wanted.items():
            yield from differences(got.get(key), item, f"{place}/{key}")
    elif isinstance(wanted, list) and isinstance(got, list) and len(got) == len(wanted):
        scale = max((abs(item) for item in wanted if isinstance(item, float)), default=0)
        for index, pair in enumerate(zip(got, wanted, strict=True)):
            yield from differences(*pair, f"{place}[{index}]", scale)
    elif not is_same(got, wanted, scale):
        yield f"{place} was {wanted!r}, and is {'gone' if got is None else repr(got)}"


def is_same(got, wanted, scale):
    """`scale`, the largest magnitude in the number's list, sets the absolute tolerance."""
    kind = "<list>" if isinstance(got, list) else kind_of(got)
    if kind == kind_of(wanted) == "<number>":
        return math.isclose(got, wanted, rel_tol=2e-4, abs_tol=1e-6 + 1e-5 * scale)
    return wanted == kind or (got == wanted and kind == kind_of(wanted))
