"""A darknet network in eager PyTorch, with batch norm folded and heads left undecoded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from .darknet_cfg import Network, Section, Shape, window
from .darknet_weights import BATCH_NORM_EPSILON, Parameters

Step = Callable[..., Any]

IN_PLACE_ACTIVATIONS: dict[str, Step] = {
    "leaky": partial(functional.leaky_relu_, negative_slope=0.1),
    "relu": torch.relu_,
    "relu6": partial(functional.relu6, inplace=True),
    "logistic": torch.sigmoid_,
    "tanh": torch.tanh_,
    "mish": partial(functional.mish, inplace=True),
    "swish": partial(functional.silu, inplace=True),
}


def weighted(layer: Section, parameters: Parameters, device: str, layout: Any) -> Step:
    weights, bias = parameters["weights"], parameters["bias"]
    if "scale" in parameters:
        factor = parameters["scale"] / np.sqrt(parameters["variance"] + BATCH_NORM_EPSILON)
        weights = weights * factor.reshape(-1, *[1] * (weights.ndim - 1))
        bias = bias - factor * parameters["mean"]
    w, b = (torch.tensor(values, dtype=torch.float32, device=device) for values in (weights, bias))
    if layer.kind == "connected":
        return lambda x: functional.linear(x.flatten(1), w, b)[:, :, None, None]
    w = w.to(memory_format=layout)
    moves, groups = window(layer), layer.integer("groups")
    return lambda x: functional.conv2d(x, w, b, moves.stride, moves.before, moves.dilation, groups)


def maxpool(layer: Section) -> Step:
    moves = window(layer)
    pool = partial(functional.max_pool2d, kernel_size=moves.size, stride=moves.stride)
    if moves.before <= moves.size // 2:
        for ceil_mode in (False, True):
            native = partial(pool, padding=moves.before, ceil_mode=ceil_mode)
            if native(torch.zeros(1, *layer.input_shape[1:])).shape[1:] == layer.shape[1:]:
                return native
    return lambda x: pool(functional.pad(x, (moves.before, moves.after) * 2, value=-np.inf))


def route(layer: Section) -> Step:
    groups, chosen = layer.integer("groups"), layer.integer("group_id", 0)

    def join(*inputs: Any) -> Any:
        parts = [x.chunk(groups, 1)[chosen] for x in inputs] if groups > 1 else inputs
        return torch.cat(parts, 1) if len(parts) > 1 else parts[0]

    return join


def shortcut(shape: Shape, other: Shape, in_place: bool) -> Step:
    if shape == other:
        add: Step = torch.Tensor.add_ if in_place else torch.add
        return add
    channels, height, width = map(min, shape, other)

    def shared(sides: Shape) -> tuple[slice, ...]:
        step = sides[2] // width
        return np.s_[:, :channels, : height * step : step, : width * step : step]

    into, taken = shared(shape), shared(other)

    def add_shared(x: Any, y: Any) -> Any:
        total = x if in_place else x.clone()
        total[into].add_(y[taken])
        return total

    return add_shared


class TorchNetwork:
    def __init__(
        self, network: Network, parameters: list[Parameters], device: str, layout: Any
    ) -> None:
        layers = network.layers
        last_reader = {source: n for n, layer in enumerate(layers) for source in layer.sources}

        def step(index: int, layer: Section) -> Step:
            match layer.kind:
                case "convolutional" | "connected":
                    return weighted(layer, parameters[index], device, layout)
                case "maxpool":
                    return maxpool(layer)
                case "avgpool":
                    return partial(functional.adaptive_avg_pool2d, output_size=1)
                case "route":
                    return route(layer)
                case "shortcut":
                    # Only a convolution's output is certain not to be a view of another tensor.
                    owned = layers[index - 1].kind == "convolutional"
                    in_place = owned and last_reader[index - 1] == index
                    return shortcut(layer.shape, layers[layer.sources[1]].shape, in_place)
                case "scale_channels" | "sam":
                    return lambda x, y: x * y
                case "upsample":
                    return partial(functional.interpolate, size=layer.shape[1:], mode="nearest")
                case "softmax":
                    return lambda x: x.flatten(1).softmax(1)
                case "dropout" | "cost" | "yolo" | "region":
                    return lambda x: x
            raise ValueError(f"line {layer.line}: [{layer.kind}] is not built in PyTorch")

        self.steps = [
            (
                step(index, layer),
                None if layer.activation == "linear" else IN_PLACE_ACTIVATIONS[layer.activation],
                layer.sources,
                {source for source in layer.sources if last_reader[source] == index},
            )
            for index, layer in enumerate(layers)
        ]

    def __call__(self, samples: Any) -> Any:
        alive = {-1: samples}
        with torch.inference_mode():
            for index, (step, activate, sources, spent) in enumerate(self.steps):
                output = step(*[alive[source] for source in sources])
                alive[index] = activate(output) if activate else output
                for source in spent:
                    del alive[source]
        return alive[len(self.steps) - 1]
