"""PyTorch at its best on a GPU: work captured once as a CUDA graph, and replayed."""

from collections.abc import Callable
from typing import Any

import torch

from .common import median_seconds


def configure(precision: str) -> None:
    """Also forgets what was compiled, and turns on cuDNN's search."""
    torch._dynamo.reset()
    torch.cuda.empty_cache()
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = precision != "fp32"


def replay_seconds(work: Callable[[], object], replays: int = 1) -> float:
    """The median time of one replay, waiting for the device after each `replays` of them."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            work()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()

    def replay() -> None:
        for _ in range(replays):
            graph.replay()
        torch.cuda.synchronize()

    return median_seconds(replay, runs=max(5, 100 // replays)) / replays


def step_seconds(
    loss: Callable[[], Any], optimizer: Any, precision: str, clip_norm: float | None = None
) -> float:
    """A training step. fp16 is autocast, with a scaler; `optimizer` is fused, so nothing waits."""
    scaler = torch.amp.GradScaler(enabled=precision == "fp16")
    parameters = optimizer.param_groups[0]["params"]

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.float16, precision == "fp16", cache_enabled=False):
            value = loss()
        scaler.scale(value).backward()
        if clip_norm is not None:
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(parameters, clip_norm)
        scaler.step(optimizer)
        scaler.update()

    return replay_seconds(step, replays=10)
