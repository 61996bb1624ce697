"""The direct sum beside torch.compile, on a GPU."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .common import ACHBP, Floats, Session, Unavailable, median_seconds, read_pqr


def import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise Unavailable("no PyTorch") from error
    if not torch.cuda.is_available():
        raise Unavailable("PyTorch sees no GPU")
    return torch


def compiled_sums(xyz: Floats, q: Floats, axes: list[Floats]) -> dict[str, Callable[[], Any]]:
    """Ways to write the sum that torch.compile fuses. Each leaves the map on the device."""
    torch = import_torch()

    def on_device(values: Floats) -> Any:
        return torch.tensor(values, dtype=torch.float32, device="cuda")

    def on_axes(gx: Any, gy: Any, gz: Any, x: Any, y: Any, z: Any, charge: Any) -> Any:
        r2 = (gx[:, None, None, None] - x) ** 2 + (gy[:, None, None] - y) ** 2
        return (charge * torch.rsqrt(r2 + (gz[:, None] - z) ** 2)).sum(-1)

    def at_points(px: Any, py: Any, pz: Any, x: Any, y: Any, z: Any, charge: Any) -> Any:
        r2 = (px[:, None] - x) ** 2 + (py[:, None] - y) ** 2 + (pz[:, None] - z) ** 2
        return (charge * torch.rsqrt(r2)).sum(-1)

    def run(function: Any, *arguments: Any) -> Any:
        values = function(*arguments)
        torch.cuda.synchronize()
        return values

    atoms = [on_device(column) for column in (*xyz.T.copy(), q)]
    lines = [on_device(axis) for axis in axes]
    points = [m.flatten() for m in torch.meshgrid(*lines, indexing="ij")]
    torch._dynamo.reset()
    forms = {"points": (at_points, points), "axes": (on_axes, lines)}
    sums: dict[str, Callable[[], Any]] = {}
    for name, (form, targets) in forms.items():
        for label, mode in ("default", "default"), ("autotuned", "max-autotune-no-cudagraphs"):
            compiled = torch.compile(form, dynamic=False, mode=mode)
            sums[f"{name}, {label}"] = partial(run, compiled, *targets, *atoms)
    return sums


def direct(session: Session) -> None:
    """achbp.pqr on 256³ points: the rsqrt ceiling, torch.compile, and the whole command."""
    work = "achbp, 256³, direct"
    device = session.gpu()["name"]
    keys = ["size=256", "method=direct", "-i", 0, "-o", "map.dx"]
    grid = session.darkfield("run", "potential", ACHBP, *keys)["grid"]
    xyz, q = read_pqr(ACHBP)
    axes = [origin + 0.5 * np.arange(256.0) for origin in grid["origin"]]
    times = {name: median_seconds(form) for name, form in compiled_sums(xyz, q, axes).items()}
    for name, seconds in times.items():
        rate = len(q) * 256**3 / seconds
        session.record(work, f"torch: {name}", seconds, evaluations_per_second=rate)
    peer = min(times.values())

    ceiling, ours = session.darkfield("bench", "direct", "-i", 0)["results"]
    session.record(
        work,
        "darkfield",
        ours["seconds"],
        speedup=peer / ours["seconds"],
        ceiling=ceiling["roots_per_second"],
        share_of_ceiling=ours["share_of_ceiling"],
        device=device,
    )
    whole = median_seconds(lambda: session.darkfield("run", "potential", ACHBP, *keys))
    session.record(work, "darkfield, command to .dx", whole)
