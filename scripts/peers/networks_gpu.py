"""Darknet networks on a GPU beside PyTorch, compiled and replayed as a CUDA graph."""

import statistics
from dataclasses import dataclass
from functools import partial

import numpy as np

from .common import Session
from .darknet_weights import random_input
from .networks import Model, bench, models
from .pytorch import import_torch


@dataclass
class Case:
    name: str
    batch: int
    size: tuple[int, int] | None = None  # width and height, if not the cfg's


TUNED = [Case("yolov4-tiny", 1), Case("yolov4-tiny", 32), Case("yolov4", 1), Case("resnet50", 32)]
UNTUNED = [
    Case("yolov7-tiny", 3, (608, 352)),
    Case("efficientnet_b0", 13, (224, 224)),
    Case("darknet19", 7, (301, 227)),
]


def time_torch(model: Model, batch: int, precision: str) -> tuple[float, str]:
    """fp16 is compiled. The others are cuDNN's kernels as they are, in the better layout."""
    torch = import_torch()
    from .torch_graph import configure, replay_seconds
    from .torch_network import TorchNetwork

    half = precision == "fp16"
    kind = torch.float16 if half else torch.float32
    samples = torch.tensor(random_input(model.network, batch), dtype=kind, device="cuda")
    times = []
    for name in ["channels_last"] if half else ["contiguous_format", "channels_last"]:
        configure(precision)
        layout = getattr(torch, name)
        network = TorchNetwork(model.network, model.parameters, layout, kind)
        forward = torch.compile(network.outputs, dynamic=False) if half else network.outputs
        with torch.no_grad():
            seconds = replay_seconds(partial(forward, samples.to(memory_format=layout)))
        times.append((seconds, f"{name}, compiled" if half else name))
    return min(times)


def difference_from_torch(session: Session, model: Model, precision: str) -> float:
    """The relative error of our last layer before any head or softmax, against PyTorch's fp32."""
    torch = import_torch()
    from .torch_graph import configure
    from .torch_network import TorchNetwork

    samples = random_input(model.network, 2)
    np.save(session.folder / "in.npy", samples)
    keys = ["batch=2", f"precision={precision}", "-i", 0, "-o", "out.npy"]
    report = session.darkfield("run", model.raw_cfg, model.weights, "in.npy", *keys)
    if report["precision"] != precision:
        raise RuntimeError(f"{model.name} ran in {report['precision']}, not {precision}")
    configure("fp32")
    torch.backends.cudnn.benchmark = False
    layout = torch.contiguous_format
    network = TorchNetwork(model.network.raw(), model.parameters, layout, torch.float32)
    theirs = network.outputs(torch.tensor(samples, device="cuda"))[-1].cpu().numpy().astype(float)
    ours = np.load(session.folder / "out.npy").reshape(theirs.shape)
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(theirs))


def compare(session: Session, cases: list[Case], precision: str) -> None:
    device = session.gpu()["name"]
    import_torch()
    speedups = []
    for case in cases:
        size = dict(zip(("width", "height"), case.size or (), strict=False))
        for model in models(session, [case.name], **size):
            work = f"{case.name}, batch {case.batch}, {precision}"
            peer, how = time_torch(model, case.batch, precision)
            session.record(work, f"torch: {how}", peer)
            ours = bench(session, model, f"batch={case.batch}", f"precision={precision}", "-i", 0)
            speedups.append(peer / ours["seconds"])
            session.record(
                work,
                "darkfield",
                ours["seconds"],
                speedup=speedups[-1],
                tflops=ours["flops_per_second"] / 1e12,
                error=difference_from_torch(session, model, precision),
                device=device,
            )
    if speedups:
        print(f"{precision}: {statistics.geometric_mean(speedups):.2f}x by geometric mean")


def in_half(session: Session) -> None:
    """Three networks in fp16 beside PyTorch: fp16, channels last, compiled, as a CUDA graph."""
    compare(session, TUNED, "fp16")


def untuned(session: Session) -> None:
    """The same for three networks that no tile was tuned on, at odd sizes and batches."""
    compare(session, UNTUNED, "fp16")


def in_single(session: Session) -> None:
    """The first three in fp32 and tf32, beside PyTorch with cuDNN as a CUDA graph."""
    for precision in ("fp32", "tf32"):
        compare(session, TUNED, precision)
