"""A parser of darknet cfgs that infers every layer's shape. It does not validate the file."""

import math
from dataclasses import dataclass, field
from pathlib import Path

Shape = tuple[int, ...]  # channels, then two or three sides

ALIASES = {
    "network": "net",
    "conv": "convolutional",
    "max": "maxpool",
    "avg": "avgpool",
    "conn": "connected",
    "soft": "softmax",
}
HEADS = ("yolo", "region")


@dataclass
class Section:
    kind: str
    line: int = 0
    keys: dict[str, str] = field(default_factory=dict)
    sources: list[int] = field(default_factory=list)  # layers read; -1 is the network's input
    input_shape: Shape = ()  # of the first source
    shape: Shape = ()

    def integer(self, key: str, default: int = 1) -> int:
        return int(self.keys.get(key, default))

    @property
    def activation(self) -> str:
        weighted = self.kind in ("convolutional", "connected")
        return self.keys.get("activation", "logistic" if weighted else "linear")


@dataclass
class Window:
    """How a convolution or a maxpool moves along each axis."""

    size: int
    stride: int
    dilation: int
    before: int
    after: int

    def output_side(self, side: int) -> int:
        reach = self.dilation * (self.size - 1) + 1
        return (side + self.before + self.after - reach) // self.stride + 1


def window(layer: Section) -> Window:
    stride = layer.integer("stride")
    if layer.kind == "maxpool":
        size = layer.integer("size", stride)
        padding = layer.integer("padding", size - 1)
        return Window(size, stride, 1, padding // 2, padding - padding // 2)
    size = layer.integer("size")
    dilation = layer.integer("dilation") if size > 1 else 1
    padding = dilation * (size // 2 if layer.integer("pad", 0) else layer.integer("padding", 0))
    return Window(size, stride, dilation, padding, padding)


def output_shape(layer: Section, inputs: list[Shape]) -> Shape:
    channels, *sides = inputs[0]
    match layer.kind:
        case "convolutional":
            return (layer.integer("filters"), *map(window(layer).output_side, sides))
        case "maxpool":
            return (channels, *map(window(layer).output_side, sides))
        case "avgpool" | "sumpool":
            return (channels, *[1] * len(sides))
        case "connected":
            return (layer.integer("output"), *[1] * len(sides))
        case "route":
            return (sum(shape[0] for shape in inputs) // layer.integer("groups"), *sides)
        case "upsample":
            return (channels, *(side * layer.integer("stride", 2) for side in sides))
        case "reorg":
            stride = layer.integer("stride")
            return (channels * stride**2, *(side // stride for side in sides))
        case "crop":
            return (channels, layer.integer("crop_height"), layer.integer("crop_width"))
        case "scale_channels":
            return inputs[1]
        case "shortcut" | "sam" | "dropout" | "softmax" | "cost" | "yolo" | "region":
            return inputs[0]
    raise ValueError(f"line {layer.line}: [{layer.kind}] is not known")


def read_sections(text: str) -> list[Section]:
    sections: list[Section] = []
    for number, spaced in enumerate(text.splitlines(), 1):
        line = "".join(spaced.split("#")[0].split())
        if line.startswith("["):
            sections.append(Section(ALIASES.get(line[1:-1], line[1:-1]), number))
        elif "=" in line and not line.startswith(";"):
            sections[-1].keys.setdefault(*line.split("=", 1))
    return sections


class Network:
    def __init__(self, text: str, **overrides: object) -> None:
        """The overrides are keys of [net]. The batch is 1 unless it is among them."""
        self.net, *self.layers = read_sections(text)
        given = {"batch": 1, "subdivisions": 1} | overrides
        self.net.keys |= {key: str(value) for key, value in given.items()}
        axes = ("channels", "depth", "height", "width")
        self.input_shape = tuple(self.net.integer(key) for key in axes if key in self.net.keys)
        shapes: dict[int, Shape] = {-1: self.input_shape}
        for index, layer in enumerate(self.layers):
            listed = layer.keys.get("layers" if layer.kind == "route" else "from", "")
            named = [n + index if n < 0 else n for n in map(int, filter(None, listed.split(",")))]
            layer.sources = named if layer.kind == "route" else [index - 1, *named]
            layer.input_shape = shapes[layer.sources[0]]
            layer.shape = shapes[index] = output_shape(layer, [shapes[n] for n in layer.sources])

    @classmethod
    def read(cls, path: Path, **overrides: object) -> "Network":
        return cls(path.read_text(), **overrides)

    def write(self, path: Path) -> Path:
        path.write_text(self.text())
        return path

    def text(self) -> str:
        return "".join(
            f"[{section.kind}]\n" + "".join(f"{k}={v}\n" for k, v in section.keys.items())
            for section in (self.net, *self.layers)
        )

    def outputs_bytes(self) -> int:
        return 4 * sum(math.prod(layer.shape) for layer in self.layers)

    def raw(self) -> "Network":
        """Without its final softmax, cost or head, and with other heads made plain copies."""
        cut = Network(self.text())
        while cut.layers[-1].kind in ("softmax", "cost", *HEADS):
            cut.layers.pop()
        copy = Section("route", keys={"layers": "-1"})
        cut.layers = [copy if layer.kind in HEADS else layer for layer in cut.layers]
        return Network(cut.text(), batch=self.net.integer("batch"))
