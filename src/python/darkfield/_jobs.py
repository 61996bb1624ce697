"""Whole jobs, as the commands `run` and `train` do them."""

import ctypes
import json
import os
import tempfile
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import File, assignments, floats, numbers, samples, text, texts
from ._calls import call, step_callback
from ._errors import Error, UsageError
from ._library import c

Data = File | tuple[ArrayLike, ArrayLike]


def _job(
    function: Callable[..., int],
    job: File,
    arguments: Iterable[File],
    outputs: File | Iterable[File],
    *more: object,
    ignored: Collection[str] = (),
) -> dict[str, Any]:
    names = [outputs] if isinstance(outputs, str | os.PathLike) else outputs
    printed = ctypes.c_char_p()

    def report() -> dict[str, Any]:
        return dict(json.loads((printed.value or b"{}").decode(errors="replace")))

    try:
        given = text(job), texts(arguments), texts(names)
        call(function, *given, *more, ctypes.byref(printed), ignored=ignored)
    except Error as error:
        error.report = report() or error.report
        raise
    return report()


def run(
    job: File, /, *files: File, outputs: File | Iterable[File] = (), **keys: object
) -> dict[str, Any]:
    """As `darkfield run JOB FILE... KEY=VALUE... -o OUTPUT...`. Returns what --json prints."""
    return _job(c.df_run, job, [*files, *assignments(keys)], outputs)


def _data_keys(key: str, data: Data | None, folder: Path) -> dict[str, object]:
    """The keys that name the data. Arrays are first saved in `folder`."""
    if data is None or isinstance(data, str | os.PathLike):
        return {key: data}
    if isinstance(data, np.ndarray) or len(data) != 2:
        raise UsageError(f"{key} must be a file, or a pair of arrays (x, y)")
    x, y = samples(f"{key}'s x", data[0]), numbers(f"{key}'s y", data[1])
    if x.ndim < 2 or x.shape[:1] != y.shape[:1]:
        raise UsageError(
            f"{key}'s x and y must have a row for each sample, not shapes {x.shape} and {y.shape}"
        )
    inputs, labels = folder / f"{key}_x.npy", folder / f"{key}_y.npy"
    np.save(inputs, x[..., None, None] if x.ndim == 2 else x)
    np.save(labels, floats("y", y, np.float32 if y.dtype.kind == "f" else np.int64))
    return {key: inputs, f"{key}_labels": labels}


def train(
    job: File,
    /,
    *files: File,
    train: Data | None = None,
    valid: Data | None = None,
    outputs: File | Iterable[File] = (),
    resume: bool = False,
    callback: Callable[[int, float, float], object] | None = None,
    **keys: object,
) -> dict[str, Any]:
    """As `darkfield train`. Returns what --json prints.

    `train` and `valid` are files, or pairs (x, y) of samples and their classes or targets.
    `callback(iteration, loss, rate)` follows each iteration. An exception in it, like Ctrl-C, ends
    the training with a checkpoint for `resume`, and is raised from here.
    """
    with tempfile.TemporaryDirectory(prefix="darkfield-") as folder:
        data = _data_keys("train", train, Path(folder)) | _data_keys("valid", valid, Path(folder))
        arguments = [*files, *assignments(data), *assignments(keys)]
        # Arrays get new temporary names in each run, which a resumed run must not warn about.
        renamed = [key for key, path in data.items() if str(path).startswith(folder)]
        step = step_callback(callback)
        return _job(c.df_train, job, arguments, outputs, bool(resume), step, None, ignored=renamed)
