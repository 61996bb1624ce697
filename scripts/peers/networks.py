"""Darknet networks with random weights beside OpenCV and Debian's darknet, on the CPU."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from . import libdarknet, opencv
from .common import DARKNET, Json, Session, Unavailable, median_seconds
from .darknet_cfg import Network
from .darknet_weights import Parameters, random_input, random_parameters, write_weights

CPU_NETWORKS = ["yolo-fastest-1.1", "yolov3-tiny", "darknet19"]


@dataclass
class Model:
    name: str
    cfg: Path
    network: Network
    parameters: list[Parameters]
    weights: Path
    raw_cfg: Path  # with no heads or softmax


def models(session: Session, names: list[str], **size: int) -> Iterator[Model]:
    """The models whose cfg is found. Each overwrites the files of the one before."""
    for name in names:
        found = [path for folder in session.models if (path := folder / f"{name}.cfg").exists()]
        if not found:
            print(f"{name}: skipped: no {name}.cfg; name its folder with --models")
            continue
        network = Network.read(found[0], **size)
        parameters = random_parameters(network)
        weights = write_weights(session.folder / "random.weights", parameters)
        raw_cfg = network.raw().write(session.folder / "raw.cfg")
        cfg = network.write(session.folder / f"{name}.cfg")
        yield Model(name, cfg, network, parameters, weights, raw_cfg)


def bench(session: Session, model: Model, *options: object, threads: int | None = None) -> Json:
    arguments = ["bench", "network", model.cfg, model.weights, *options]
    result: Json = session.darkfield(*arguments, threads=threads)["results"][0]
    return result


def time_libdarknet(session: Session, model: Model, work: str) -> float:
    samples = random_input(model.network, 4)
    seconds = statistics.median(libdarknet.forward(model.raw_cfg, model.weights, samples)[1][1:])
    session.record(work, "Debian's darknet", seconds, cfg="batch 1, no heads or softmax")
    return seconds


def time_opencv(session: Session, model: Model, work: str, threads: int) -> float:
    forward = opencv.prepare(model.raw_cfg, model.weights, random_input(model.network, 1), threads)
    seconds = median_seconds(forward, runs=15)
    session.record(work, "OpenCV DNN", seconds)
    return seconds


def on_cpu(session: Session) -> None:
    """Three networks at batch 1 beside OpenCV DNN and Debian's darknet."""
    for model in models(session, CPU_NETWORKS):
        for threads in sorted({1, session.threads}):
            work = f"{model.name}, {threads} thread{'s' * (threads > 1)}"
            peers = {"opencv": partial(time_opencv, session, model, work, threads)}
            if threads == 1:
                peers["darknet"] = partial(time_libdarknet, session, model, work)
            times = {}
            for name, timer in peers.items():
                try:
                    times[name] = timer()
                except Unavailable as reason:
                    print(f"{work}: {reason}")
            ours = bench(session, model, "batch=1", "-nogpu", threads=threads)
            figures = {f"speedup_over_{name}": t / ours["seconds"] for name, t in times.items()}
            figures["gflops"] = ours["flops_per_second"] / 1e9
            session.record(work, "darkfield", ours["seconds"], **figures)


def peak_memory(session: Session) -> None:
    """A whole run of yolov4 at 608² with -nogpu, beside weights + outputs / 3."""
    for model in models(session, ["yolov4"]):
        image = DARKNET / "data/dog.jpg"
        if not image.exists():
            raise Unavailable(f"no {image}")
        # Random weights put boxes everywhere, which a trained model does not.
        keys = ["width=608", "height=608", "threshold=0.9", "-nogpu", "-q"]
        seconds, peak = session.peak("run", model.cfg, model.weights, image, *keys)
        weights = model.weights.stat().st_size
        outputs = Network.read(model.cfg, width=608, height=608).outputs_bytes()
        session.record(
            "yolov4, 608², whole run",
            "darkfield",
            seconds,
            peak_mb=peak,
            bound_mb=(weights + outputs / 3) / 1e6,
            weights_mb=weights / 1e6,
            outputs_mb=outputs / 1e6,
        )
