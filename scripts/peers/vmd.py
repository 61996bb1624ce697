"""The CPU path beside VMD's volmap and cionize. VMD is on conda-forge; $VMD names its launcher."""

import ctypes.util
import os
import re
import shutil
import statistics
import subprocess
from pathlib import Path

import numpy as np

from .common import ACHBP, BARNASE, Floats, Session, Unavailable, median_seconds, read_pqr

KT_PER_E = 560.459322
VMD_KT_PER_E = 560.47254


def launcher() -> Path:
    found = shutil.which(os.environ.get("VMD", "vmd"))
    if found is None:
        raise Unavailable("no VMD")
    return Path(found)


def volmap(session: Session, kind: str, pqr: Path, options: str) -> float:
    """Runs VMD, and returns the time of its volmap command alone."""
    script = session.folder / "volmap.tcl"
    script.write_text(
        f"mol new {{{pqr}}} waitfor all\nset all [atomselect top all]\n"
        f'puts "TOOK [time {{volmap {kind} $all {options}}}]"\nquit\n'
    )
    text = subprocess.check_output(
        [launcher(), "-dispdev", "text", "-e", script],
        cwd=session.folder,
        env=os.environ | {"VMDFORCECPUCOUNT": str(session.threads), "VMDNOCUDA": "1"},
        stdin=subprocess.DEVNULL,
        text=True,
    )
    return 1e-6 * int(re.findall(r"TOOK (\d+)", text)[0])


def read_dx(path: Path) -> tuple[Floats, Floats]:
    head, rest = path.read_text().split("data follows")
    size = [int(n) for n in re.findall(r"counts (\d+) (\d+) (\d+)", head)[0]]
    origin = np.array(re.findall(r"origin (\S+) (\S+) (\S+)", head)[0], float)
    return origin, np.array(rest.split()[: np.prod(size)], float).reshape(size)


def sampled_error(pqr: Path, origin: Floats, spacing: float, values: Floats) -> float:
    """RMS error over RMS potential, in kT/e, at sampled points 1 Å or more from every atom."""
    xyz, q = read_pqr(pqr)
    errors, exact = [], []
    for index in np.random.default_rng(0).integers(0, values.shape, (2000, 3)):
        r = np.linalg.norm(xyz - (origin + spacing * index), axis=1)
        if r.min() >= 1:
            exact.append(KT_PER_E * np.sum(q / r))
            errors.append(values[tuple(index)] - exact[-1])
    return float(np.linalg.norm(errors) / np.linalg.norm(exact))


def compare_map(session: Session, kind: str, method: str) -> None:
    """Both write a DX file of VMD's box at 1 Å. Ours is the whole command, VMD's only volmap."""
    work = f"achbp, 1 Å, {method}"
    peer = statistics.median(volmap(session, kind, ACHBP, "-res 1 -o vmd.dx") for _ in range(3))
    origin, values = read_dx(session.folder / "vmd.dx")
    # VMD's origin can be half a voxel too high; it gets whichever reading suits it better.
    peer_error, shift = min(
        (sampled_error(ACHBP, origin - shift, 1, values * KT_PER_E / VMD_KT_PER_E), shift)
        for shift in (0, 0.5)
    )
    session.record(work, f"VMD volmap {kind}", peer, error=peer_error, size=str(values.shape))

    box = [f"origin={','.join(map(str, origin - shift))}", f"size={str(values.shape)[1:-1]}"]
    command = ["run", "potential", ACHBP, *box, "spacing=1", f"method={method}", "-nogpu"]
    ours = median_seconds(lambda: session.darkfield(*command, "-o", "ours.dx"))
    error = sampled_error(ACHBP, origin - shift, 1, read_dx(session.folder / "ours.dx")[1])
    session.record(work, "darkfield", ours, error=error, speedup=peer / ours)


def maps(session: Session) -> None:
    """achbp.pqr at 1 Å beside volmap coulomb and volmap coulombmsm."""
    compare_map(session, "coulomb", "direct")
    compare_map(session, "coulombmsm", "fast")


def ions(session: Session) -> None:
    """Two chloride ions round barnase beside cionize."""
    found = list(launcher().resolve().parents[1].glob("lib/vmd/plugins/*/bin/cionize*/cionize"))
    if not found:
        raise Unavailable("no cionize beside VMD")
    # cionize asks for an old name of expat.
    if expat := ctypes.util.find_library("expat"):
        for library in Path("/usr/lib").glob(f"*/{expat}"):
            shutil.copy(library, session.folder / "libexpat.so.0")
    (session.folder / "ions.in").write_text(
        "R_ION_SOLUTE 6\nR_ION_ION 10\nBORDERSIZE 10\nGRIDSPACING 0.5\n"
        "BEGIN\nPLACEION CL 2 -1\nSAVEION cionize.pdb\n"
    )

    def cionize() -> None:
        command = [str(found[0]), "-i", "ions.in", "-p", str(session.threads), str(BARNASE)]
        env = os.environ | {"LD_LIBRARY_PATH": str(session.folder)}
        subprocess.run(command, cwd=session.folder, env=env, capture_output=True, check=True)

    peer = median_seconds(cionize, runs=3)
    session.record("barnase, 2 ions", "cionize", peer)
    command = ["run", "ions", BARNASE, "-nogpu", "-o", "ours.pdb"]
    ours = median_seconds(lambda: session.darkfield(*command))
    sites = [
        [line[30:54] for line in text.splitlines() if line.startswith(("ATOM", "HETATM"))]
        for text in ((session.folder / name).read_text() for name in ("cionize.pdb", "ours.pdb"))
    ]
    same = str(sites[0] == sites[1])
    session.record("barnase, 2 ions", "darkfield", ours, speedup=peer / ours, same_sites=same)
