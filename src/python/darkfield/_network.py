"""A network's forward pass on arrays."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import File, assignments, samples, text, texts
from ._calls import Handle
from ._errors import UsageError
from ._library import Shape, c


def _extents(shape: Shape) -> tuple[int, ...]:
    space = (shape.depth, shape.height, shape.width)[-shape.axes :]
    return (shape.channels,) if max(space) == 1 else (shape.channels, *space)


class Network:
    """A cfg or a bundled job, with its files (such as weights) and keys, loaded on a device.

    The shape of a sample is (channels, height, width) or (channels, depth, height, width), or
    (channels,) where the rest are all 1.
    """

    def __init__(self, job: File, /, *files: File, **keys: object) -> None:
        arguments = texts([*files, *assignments(keys)])
        self._handle = Handle(c.df_network_load, c.df_network_free, text(job), arguments)
        first, last = Shape(), Shape()
        c.df_network_shapes(self._handle.pointer, first, last)
        self._shapes = _extents(first), _extents(last)

    @property
    def input_shape(self) -> tuple[int, ...]:
        return self._shapes[0]

    @property
    def output_shape(self) -> tuple[int, ...]:
        return self._shapes[1]

    def forward(self, x: ArrayLike) -> NDArray[np.float32]:
        """The last layer's output, for one sample or for an array of them."""
        x = samples("x", x)
        axes = len(self.input_shape)
        if x.shape[-axes:] != self.input_shape:
            raise UsageError(f"the shape of x must end in {self.input_shape}, but is {x.shape}")
        y = np.empty(x.shape[:-axes] + self.output_shape, np.float32)
        if count := int(np.prod(x.shape[:-axes])):
            self._handle.call(c.df_network_forward, count, x.ctypes.data, y.ctypes.data)
        return y
