"""Darknet networks with random weights beside OpenCV, Debian's darknet and PyTorch."""

import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from . import libdarknet, opencv
from .common import DARKNET, Json, Session, Unavailable, median_seconds
from .darknet_cfg import Network
from .darknet_weights import Parameters, random_input, random_parameters, write_weights
from .pytorch import import_torch

CPU_NETWORKS = ["yolo-fastest-1.1", "yolov3-tiny", "darknet19"]
GPU_CASES = {
    "yolov4-tiny": [(1, "fp32"), (32, "fp32"), (32, "tf32")],
    "yolov4": [(1, "fp32")],
    "resnet50": [(32, "fp32"), (32, "tf32")],
}


@dataclass
class Model:
    name: str
    cfg: Path
    network: Network
    parameters: list[Parameters]
    weights: Path
    raw_cfg: Path  # with no heads or softmax


def models(session: Session, names: list[str]) -> Iterator[Model]:
    """The models whose cfg is found. Each overwrites the files of the one before."""
    for name in names:
        found = [path for folder in session.models if (path := folder / f"{name}.cfg").exists()]
        if not found:
            print(f"{name}: skipped: no {name}.cfg; name its folder with --models")
            continue
        network = Network.read(found[0])
        parameters = random_parameters(network)
        weights = write_weights(session.folder / "random.weights", parameters)
        raw_cfg = network.raw().write(session.folder / "raw.cfg")
        yield Model(name, found[0], network, parameters, weights, raw_cfg)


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


def time_torch(model: Model, batch: int) -> tuple[float, str]:
    """The time of the better memory layout, and its name."""
    torch = import_torch()
    from .torch_network import TorchNetwork

    def run(network: TorchNetwork, samples: Any) -> None:
        network(samples)
        torch.cuda.synchronize()

    times = []
    samples = torch.tensor(random_input(model.network, batch), device="cuda")
    for name in ("contiguous_format", "channels_last"):
        layout = getattr(torch, name)
        network = TorchNetwork(model.network, model.parameters, "cuda", layout)
        forward = partial(run, network, samples.to(memory_format=layout))
        for _ in range(5):
            forward()
        times.append((median_seconds(forward, runs=31), name))
    return min(times)


def difference_from_torch(session: Session, model: Model, precision: str) -> float:
    """The relative error of our last layer before any head or softmax, against PyTorch's fp32."""
    torch = import_torch()
    from .torch_network import TorchNetwork

    samples = random_input(model.network, 2)
    np.save(session.folder / "in.npy", samples)
    keys = ["batch=2", f"precision={precision}", "-i", 0, "-o", "out.npy"]
    session.darkfield("run", model.raw_cfg, model.weights, "in.npy", *keys)
    configure_torch("fp32", search=False)
    network = TorchNetwork(model.network.raw(), model.parameters, "cuda", torch.contiguous_format)
    theirs = network(torch.tensor(samples, device="cuda")).cpu().numpy().astype(float)
    ours = np.load(session.folder / "out.npy").reshape(theirs.shape)
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def configure_torch(precision: str, search: bool) -> None:
    backends = import_torch().backends
    backends.cudnn.benchmark = search
    backends.cudnn.allow_tf32 = backends.cuda.matmul.allow_tf32 = precision == "tf32"


def on_gpu(session: Session) -> None:
    """Three networks at batch 1 or 32, in fp32 and tf32, beside eager PyTorch with cuDNN."""
    device = session.gpu()["name"]
    torch = import_torch()
    for model in models(session, list(GPU_CASES)):
        cases = GPU_CASES[model.name]
        errors = {p: difference_from_torch(session, model, p) for p in {p for _, p in cases}}
        for batch, precision in cases:
            work = f"{model.name}, batch {batch}, {precision}"
            configure_torch(precision, search=True)
            peer, layout = time_torch(model, batch)
            torch.cuda.empty_cache()
            session.record(work, f"torch: {layout}", peer)
            ours = bench(session, model, f"batch={batch}", f"precision={precision}", "-i", 0)
            session.record(
                work,
                "darkfield",
                ours["seconds"],
                share_of_peer=peer / ours["seconds"],
                tflops=ours["flops_per_second"] / 1e12,
                error=errors[precision],
                device=device,
            )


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
