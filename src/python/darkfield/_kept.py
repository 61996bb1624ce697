"""The library's objects, kept between calls so that their devices and buffers are reused."""

import threading
from collections.abc import Callable

from ._arguments import texts
from ._calls import Handle
from ._library import c, gpu_index

MOST_KEPT = 4


class Kept(threading.local):
    """This thread's LRU cache of one kind of object, by device and keys."""

    def __init__(self, kind: str) -> None:
        self.functions = f"{kind}_create", f"{kind}_free"
        self.handles: dict[tuple[object, ...], Handle] = {}

    def get(self, keys: list[str]) -> Handle:
        name = (gpu_index.value, *sorted(keys))
        handle = self.handles.pop(name, None)
        create, free = (getattr(c, function) for function in self.functions)
        self.handles[name] = handle or Handle(create, free, texts(keys))
        if len(self.handles) > MOST_KEPT:
            del self.handles[next(iter(self.handles))]
        return self.handles[name]

    def compute(self, handle: Handle, function: Callable[..., int], *arguments: object) -> None:
        """Evicts a handle that warned, so that later calls do not inherit its slower fallback."""
        if handle.call(function, *arguments):
            self.handles = {name: own for name, own in self.handles.items() if own is not handle}
