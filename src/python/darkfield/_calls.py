"""Calls into the library, so that its errors and warnings, and Ctrl-C, reach the caller.

ctypes prints and drops an exception that leaves a callback. So each is kept, the library is asked
to stop, and it is raised once the library has returned.
"""

import ctypes
import os
import signal
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import partial
from types import FrameType

from ._errors import BY_STATUS, DarkfieldWarning, Error
from ._library import MessageCallback, ProgressCallback, StepCallback, c

# Python runs a pending handler on entering a callback, before any `try` there could catch what it
# raises. These are the signals whose handlers are apt to raise.
SIGNALS = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGALRM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
CHANGED_KEYS = "the run goes on with other values of "

# The process that has used the library, whose threads and devices do not survive a fork.
_users: set[int] = set()


class _Call:
    def __init__(self, ignored: Collection[str]) -> None:
        self.ignored = ignored
        self.warned = False
        self.raised: BaseException | None = None
        self.catching = False

    def attempt(self, function: Callable[..., object], *arguments: object) -> None:
        """Runs the user's code, which a signal may interrupt as usual."""
        try:
            self.catching = True
            if self.raised is None:
                function(*arguments)
            self.catching = False
        except BaseException as error:
            self.catching = False
            self.raised = error

    def on_signal(self, handler: Callable[..., object], *arguments: object) -> None:
        try:
            handler(*arguments)
        except BaseException as error:
            if self.catching:
                raise
            self.raised = error


class _Thread(threading.local):
    call: _Call | None = None


_thread = _Thread()


def _warn(message: str) -> None:
    """Issues a warning, attributed to the first stack frame outside this package."""
    if _thread.call:
        _thread.call.warned = True
        start, found, keys = message.partition(CHANGED_KEYS)
        changed = [key for key in keys.split(", ") if key not in _thread.call.ignored]
        if not changed:
            return
        message = start + found + ", ".join(changed)
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, DarkfieldWarning, stacklevel=level)


def _must_stop(*_: object) -> bool:
    return _thread.call is not None and _thread.call.raised is not None


def _in_callback(function: Callable[..., object], *arguments: object) -> bool:
    if _thread.call:
        _thread.call.attempt(function, *arguments)
    return _must_stop()


_on_warning = MessageCallback(lambda _, text: _in_callback(_warn, text.decode(errors="replace")))
_on_progress = ProgressCallback(_must_stop)


def step_callback(function: Callable[[int, float, float], object] | None) -> object:
    if function is None:
        return StepCallback(_must_stop)
    return StepCallback(lambda _, *step: _in_callback(function, *step))


def call(function: Callable[..., int], *arguments: object, ignored: Collection[str] = ()) -> bool:
    """Calls a function that returns a df_status, and tells whether it warned.

    A resumed run does not warn of changes in the `ignored` keys.
    """
    if _users - {os.getpid()}:
        raise Error("Darkfield was used before this process forked; use multiprocessing's spawn")
    _users.add(os.getpid())
    this = _Call(ignored)
    gets_signals = threading.current_thread() is threading.main_thread()
    with ExitStack() as undo:
        if gets_signals:
            for number in SIGNALS:
                if callable(handler := signal.getsignal(number)):
                    undo.callback(signal.signal, number, handler)
                    signal.signal(number, partial(this.on_signal, handler))
        undo.callback(setattr, _thread, "call", _thread.call)
        _thread.call = this
        # Each report of progress waits for the GIL, so only the main thread has the callback.
        c.df_set_callbacks(_on_warning, _on_progress if gets_signals else ProgressCallback(), None)
        status = function(*arguments)
    reason = c.df_last_error().decode(errors="replace") if status != 0 else ""
    if this.raised is not None:
        if reason and not reason.startswith("interrupted"):
            _warn(reason)
        raise this.raised
    if status != 0:
        raise BY_STATUS.get(status, Error)(reason)
    return this.warned


class Handle:
    """Owns an object of the library's, and lets one thread at a time use it."""

    def __init__(
        self, create: Callable[..., int], free: Callable[..., None], *arguments: object
    ) -> None:
        self.pointer = ctypes.c_void_p()
        self._lock = threading.Lock()
        # At exit a daemon thread may still be using it.
        weakref.finalize(self, free, self.pointer).atexit = False
        call(create, *arguments, ctypes.byref(self.pointer))

    def call(self, function: Callable[..., int], *arguments: object) -> bool:
        with self._lock:
            return call(function, self.pointer, *arguments)
