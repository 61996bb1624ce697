"""A step of training on a GPU beside PyTorch, compiled and replayed as a CUDA graph."""

import numpy as np

from .common import Floats, Session
from .darknet_weights import random_input
from .networks import Model, models
from .pytorch import import_torch
from .training import BATCH, write_molecules

CLASSIFIER_BATCH = 64


def time_hydration(atoms: Floats, targets: Floats, precision: str) -> tuple[float, str]:
    torch = import_torch()
    from .torch_graph import configure, step_seconds
    from .torch_hydration import TorchHydration

    half = precision == "fp16"
    times = []
    for name in ["channels_last_3d"] if half else ["contiguous_format", "channels_last_3d"]:
        configure(precision)
        job = TorchHydration(atoms, targets, BATCH, getattr(torch, name))
        loss = torch.compile(job.loss, dynamic=False) if half else job.loss
        seconds = step_seconds(loss, job.optimizer, precision, clip_norm=10)
        times.append((seconds, f"{name}, compiled" if half else name))
    return min(times)


def time_classifier(model: Model) -> float:
    """In fp16, with the batch already on the device."""
    torch = import_torch()
    from .torch_graph import configure, step_seconds
    from .torch_network import TorchNetwork

    configure("fp16")
    layout = torch.channels_last
    network = TorchNetwork(model.network.raw(), model.parameters, layout, torch.float32, True)
    samples = torch.tensor(random_input(model.network, CLASSIFIER_BATCH), device="cuda")
    samples = samples.to(memory_format=layout)
    labels = torch.arange(CLASSIFIER_BATCH, device="cuda")
    optimizer = torch.optim.SGD(network.learned, 1e-3, 0.9, weight_decay=5e-4, fused=True)

    def loss() -> object:
        return torch.nn.functional.cross_entropy(network.outputs(samples)[-1].flatten(1), labels)

    return step_seconds(torch.compile(loss, dynamic=False), optimizer, "fp16")


def record(session: Session, work: str, peer: tuple[float, str], *arguments: object) -> None:
    """Ours is the mean over a whole run, with the reading and sending of every batch."""
    session.record(work, f"torch: {peer[1]}", peer[0])
    ours = session.darkfield("train", *arguments, "-i", 0, "-q")["iteration_seconds"]
    session.record(work, "darkfield", ours, speedup=peer[0] / ours, device=session.gpu()["name"])


def hydration(session: Session, precision: str) -> None:
    session.gpu()
    peer = time_hydration(*write_molecules(session.folder), precision)
    keys = ["train=molecules.csv", "max_batches=1000", f"precision={precision}"]
    record(session, f"hydration step, {precision}", peer, "hydration", *keys)


def in_half(session: Session) -> None:
    """A step of hydration, grids included, and of resnet50, in fp16 beside compiled PyTorch."""
    hydration(session, "fp16")
    for model in models(session, ["resnet50"]):
        samples = 4 * CLASSIFIER_BATCH
        np.save(session.folder / "x.npy", random_input(model.network, samples))
        np.save(session.folder / "y.npy", np.arange(samples) % 1000)
        # The cfg's augmentation and schedule are left out, as they are from the peer.
        net = model.network.net
        net.keys = {key: net.keys[key] for key in ("width", "height", "channels")}
        cfg = model.network.write(session.folder / "learning.cfg")
        keys = ["train=x.npy", f"batch={CLASSIFIER_BATCH}", "max_batches=200", "precision=fp16"]
        peer = time_classifier(model), "channels_last, compiled"
        record(session, f"resnet50 step, batch {CLASSIFIER_BATCH}, fp16", peer, cfg, *keys)


def in_single(session: Session) -> None:
    """A step of hydration in fp32 and tf32, beside PyTorch with cuDNN as a CUDA graph."""
    for precision in ("fp32", "tf32"):
        hydration(session, precision)
