"""A darknet network in PyTorch on a GPU, with its heads left undecoded."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from .darknet_cfg import HEADS, Network, Section, Shape, window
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


def folded(parameters: Parameters) -> Parameters:
    """With any batch norm in the weights and the bias."""
    if "scale" not in parameters:
        return parameters
    weights = parameters["weights"]
    factor = parameters["scale"] / np.sqrt(parameters["variance"] + BATCH_NORM_EPSILON)
    return {
        "weights": weights * factor.reshape(-1, *[1] * (weights.ndim - 1)),
        "bias": parameters["bias"] - factor * parameters["mean"],
    }


def weighted(layer: Section, own: dict[str, Any]) -> Step:
    w, b = own["weights"], None if "scale" in own else own["bias"]
    moves, groups = window(layer), layer.integer("groups")
    stride, before, dilation = moves.stride, moves.before, moves.dilation

    def convolve(x: Any) -> Any:
        if layer.kind == "connected":
            z = functional.linear(x.flatten(1), w, b)[:, :, None, None]
        else:
            z = functional.conv2d(x, w, b, stride, before, dilation, groups)
        if b is not None:
            return z
        return functional.batch_norm(
            z, own["mean"], own["variance"], own["scale"], own["bias"], True
        )

    return convolve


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
    """`other` is no smaller, and may have other channels."""
    add: Step = torch.Tensor.add_ if in_place else torch.add
    if shape == other:
        return add
    step, missing = other[2] // shape[2], (0, 0, 0, 0, 0, shape[0] - other[0])
    taken = np.s_[:, :, : shape[1] * step : step, : shape[2] * step : step]
    return lambda x, y: add(x, functional.pad(y[taken], missing))


class TorchNetwork:
    def __init__(
        self,
        network: Network,
        parameters: list[Parameters],
        layout: Any,
        kind: Any,
        learns: bool = False,
    ) -> None:
        """Unless it learns, batch norm is folded."""
        layers = network.layers
        last_reader = {source: n for n, layer in enumerate(layers) for source in layer.sources}
        self.learned: list[Any] = []
        self.results = {n for n, layer in enumerate(layers) if layer.kind in HEADS} | {
            len(layers) - 1
        }

        def on_device(key: str, values: Any) -> Any:
            tensor = torch.tensor(values, dtype=kind, device="cuda")
            if tensor.ndim == 4:
                tensor = tensor.to(memory_format=layout)
            if learns and key not in ("mean", "variance"):
                self.learned.append(tensor.requires_grad_())
            return tensor

        def step(index: int, layer: Section) -> Step:
            match layer.kind:
                case "convolutional" | "connected":
                    own = parameters[index] if learns else folded(parameters[index])
                    return weighted(layer, {key: on_device(key, own[key]) for key in own})
                case "maxpool":
                    return maxpool(layer)
                case "avgpool":
                    return partial(functional.adaptive_avg_pool2d, output_size=1)
                case "route":
                    return route(layer)
                case "shortcut":
                    # Only a convolution's output is certain not to be a view of another tensor.
                    owned = layers[index - 1].kind == "convolutional"
                    in_place = owned and not learns and last_reader[index - 1] == index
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
                sorted({n for n in layer.sources if last_reader[n] == index} - self.results),
            )
            for index, layer in enumerate(layers)
        ]

    def outputs(self, samples: Any) -> list[Any]:
        """Each head's, and last the final layer's."""
        alive = {-1: samples}
        for index, (step, activate, sources, spent) in enumerate(self.steps):
            output = step(*[alive[source] for source in sources])
            alive[index] = activate(output) if activate else output
            for source in spent:
                del alive[source]
        return [alive[index] for index in sorted(self.results)]
