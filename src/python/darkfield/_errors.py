"""The exceptions for the C interface's status codes."""

from typing import Any


class Error(Exception):
    """Bad input, or work that cannot be done."""

    report: dict[str, Any] | None = None
    """The report of a job that ran but partly failed, as with one bad image among many."""


class UsageError(Error, ValueError):
    """A wrong argument or key."""


class DeviceError(Error):
    """An OpenCL device failed."""


class ConvergenceError(Error):
    """A Poisson-Boltzmann solve stopped short of its tolerance."""


class DarkfieldWarning(UserWarning):
    """What the command would print as a warning."""


BY_STATUS: dict[int, type[Exception]] = {
    2: UsageError,
    3: DeviceError,
    5: MemoryError,
    6: ConvergenceError,
}
