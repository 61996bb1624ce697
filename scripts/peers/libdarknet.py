"""Debian's libdarknet, in a process of its own because it exits on any error."""

import ctypes
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from .common import Unavailable
from .darknet_cfg import Network
from .darknet_weights import Tensor

LIBRARY = Path("/usr/lib/darknet/libdarknet.so")


class Matrix(ctypes.Structure):
    _fields_ = [("rows", ctypes.c_int), ("columns", ctypes.c_int), ("values", ctypes.c_void_p)]


class Data(ctypes.Structure):
    _fields_ = [
        ("size", ctypes.c_int * 2),
        ("samples", Matrix),
        ("targets", Matrix),
        ("shallow", ctypes.c_int),
        ("boxes", ctypes.c_void_p * 2),
    ]


def call(cfg: Path, weights: Path | None, exchange: Path, threads: int) -> dict[str, Tensor]:
    """Runs `serve` in a child process on the arrays in `exchange`, and returns its results."""
    if not LIBRARY.exists():
        raise Unavailable("no libdarknet")
    paths = [path.resolve() for path in (cfg, exchange, weights) if path]
    finished = subprocess.run(
        [sys.executable, "-B", "-m", __name__, *paths],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"OMP_NUM_THREADS": str(threads)},
        capture_output=True,
        text=True,
    )
    with np.load(exchange) as answer:
        if "seconds" not in answer:  # some of its errors exit with status 0
            raise RuntimeError(f"libdarknet failed on {cfg.name}: {finished.stderr[-500:]}")
        return dict(answer)


def forward(cfg: Path, weights: Path, samples: Tensor) -> tuple[Tensor, list[float]]:
    """The last layer's output and the seconds for each sample, on one thread. The batch is 1."""
    exchange = cfg.with_suffix(".libdarknet.npz")
    np.savez(exchange, samples=samples)
    answer = call(cfg, weights, exchange, threads=1)
    return answer["outputs"], [float(seconds) for seconds in answer["seconds"]]


def train(
    cfg: Path, weights: Path | None, samples: Tensor, targets: Tensor, out: Path, threads: int = 1
) -> float:
    """Takes the samples in order, in whole batches, and saves the weights. Returns the seconds."""
    exchange = out.with_suffix(".libdarknet.npz")
    np.savez(exchange, samples=samples, targets=targets, out=str(out.resolve()))
    return float(call(cfg, weights, exchange, threads)["seconds"])


def serve_training(library: ctypes.CDLL, network: int, exchange: Path) -> None:
    library.train_network.argtypes = [ctypes.c_void_p, Data]
    library.save_weights.argtypes = [ctypes.c_void_p, ctypes.c_char_p]
    asked = dict(np.load(exchange))
    arrays = [np.ascontiguousarray(asked[name], np.float32) for name in ("samples", "targets")]
    rows = [array.ctypes.data + array[0].nbytes * np.arange(len(array)) for array in arrays]
    samples, targets = (
        Matrix(len(array), array[0].size, pointers.ctypes.data)
        for array, pointers in zip(arrays, rows, strict=True)
    )
    start = time.perf_counter()
    library.train_network(network, Data(samples=samples, targets=targets))
    seconds = time.perf_counter() - start
    library.save_weights(network, os.fsencode(str(asked["out"])))
    np.savez(exchange, seconds=seconds)


def serve_forward(library: ctypes.CDLL, network: int, exchange: Path, cfg: Path) -> None:
    library.network_predict.argtypes = [ctypes.c_void_p, ctypes.c_void_p]
    library.network_predict.restype = ctypes.POINTER(ctypes.c_float)
    shape = Network.read(cfg).layers[-1].shape
    outputs, seconds = [], []
    for sample in np.load(exchange)["samples"]:
        start = time.perf_counter()
        output = library.network_predict(network, sample.ctypes.data)
        seconds.append(time.perf_counter() - start)
        outputs.append(np.ctypeslib.as_array(output, [math.prod(shape)]).reshape(shape).copy())
    np.savez(exchange, outputs=outputs, seconds=seconds)


def serve(cfg: Path, exchange: Path, weights: Path | None = None) -> None:
    library = ctypes.CDLL(str(LIBRARY))
    library.load_network.argtypes = [ctypes.c_char_p, ctypes.c_char_p, ctypes.c_int]
    library.load_network.restype = ctypes.c_void_p
    network = library.load_network(bytes(cfg), bytes(weights) if weights else None, 0)
    if "targets" in np.load(exchange):
        serve_training(library, network, exchange)
    else:
        serve_forward(library, network, exchange, cfg)


if __name__ == "__main__":
    serve(*map(Path, sys.argv[1:]))
