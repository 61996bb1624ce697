"""Environment variables for the processes that tests start.

Under sanitizers, pytest runs with their runtime preloaded and the leak check off, and so does all
that it starts. The command links the runtime, and has the check on. It must not have the preload
too: PoCL's linker would inherit both, and fail on leaks of its own.
"""

import os

from reference import BUILD


def preload(*names):
    """Preloads the named libraries of tests/preload into the command."""
    return {"LD_PRELOAD": " ".join(f"{BUILD}/{name}.so" for name in names)}


def preload_in_python(*names):
    """The same for Python, where a sanitizer's runtime must come first."""
    return {"LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {preload(*names)['LD_PRELOAD']}"}


LEAK_OPTIONS = os.environ.get("DARKFIELD_TEST_LSAN")
LEAK_CHECK = {"LSAN_OPTIONS": LEAK_OPTIONS, "LD_PRELOAD": ""} if LEAK_OPTIONS else {}
WITH_MPI = BUILD / "darkfield-mpi"
ONE_MACHINE = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}
TWO_DEVICES = {"POCL_DEVICES": "pthread pthread"}
SHIM = preload("cl_faults")
LOGGED = SHIM | {"CL_FAULTS_LOG": "calls.log"}


def take_calls(tmp_path):
    """Returns and clears the log of OpenCL calls that a run under LOGGED made."""
    log = tmp_path / "calls.log"
    calls = log.read_text().split() if log.exists() else []
    log.unlink(missing_ok=True)
    return calls
