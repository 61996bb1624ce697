#!/usr/bin/env python3
"""Times darkfield beside its peers, in one run. A comparison whose peer is absent is skipped."""

import argparse
import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from peers import (
    amber,
    apbs,
    contacts,
    forces,
    memory,
    networks,
    networks_gpu,
    pb_gpu,
    periodic_maps,
    python_call,
    pytorch,
    ranks,
    sizes,
    training,
    training_gpu,
    vmd,
)
from peers.common import ACHBP, DARKNET, ROOT, Session, Unavailable

COMPARISONS: dict[str, Callable[[Session], None]] = {
    "torch": pytorch.direct,
    "vmd": vmd.maps,
    "cionize": vmd.ions,
    "memory": memory.peaks,
    "tenfold": memory.growth,
    "openmm-gpu": forces.openmm_on_gpu,
    "torch-pme": forces.torch_pme_on_gpu,
    "openmm-cpu": forces.openmm_on_cpu,
    "pmepot": periodic_maps.against_pmepot,
    "xtc": periodic_maps.long_trajectory,
    "periodic-growth": periodic_maps.growth,
    "apbs": apbs.whole_commands,
    "apbs-error": apbs.error_against_time,
    "pb-gpu": pb_gpu.on_gpu,
    "resp": amber.fits,
    "resp-memory": amber.peak_memory,
    "sizes-cpu": sizes.on_cpu,
    "sizes-gpu": sizes.on_gpu,
    "networks-cpu": networks.on_cpu,
    "networks-gpu": networks_gpu.in_half,
    "networks-untuned": networks_gpu.untuned,
    "networks-fp32": networks_gpu.in_single,
    "networks-memory": networks.peak_memory,
    "ode": contacts.against_ode,
    "siconos": contacts.against_siconos,
    "training-cpu": training.on_cpu,
    "training-gpu": training_gpu.in_half,
    "training-fp32": training_gpu.in_single,
    "training-memory": training.memory,
    "ranks": ranks.scaling,
    "python-call": python_call.against_cpp,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="\n".join(f"{name:<17} {run.__doc__}" for name, run in COMPARISONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="all by default")
    add("--program", type=Path, default=ROOT / "build/darkfield")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)))
    about = f"a folder of darknet cfgs, searched before {DARKNET}/cfg; may be repeated"
    add("--models", type=Path, action="append", default=[], metavar="DIR", help=about)
    add("--problems", type=Path, metavar="DIR", help="a folder of FCLib files")
    add(
        "--adk", type=Path, metavar="DIR", help="a folder with MDAnalysis's adk_oplsaa.tpr and .xtc"
    )
    about = "achbp.pqr, for apbs and pb-gpu; by default that of Debian's apbs-data"
    add("--achbp", type=Path, default=ACHBP, metavar="FILE", help=about)
    about = "where apbs-error draws pb_error.png; by default docs"
    add("--plots", type=Path, default=ROOT / "docs", metavar="DIR", help=about)
    add("--save", type=Path, help="also write the rows to this JSON file")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(COMPARISONS):
        parser.error(f"there is no comparison {min(unknown)}; --help lists them")

    models = [folder.resolve() for folder in arguments.models] + [DARKNET / "cfg"]
    with tempfile.TemporaryDirectory() as folder:
        session = Session(arguments.program.resolve(), Path(folder), arguments.threads, models)
        session.adk = arguments.adk
        session.achbp, session.plots = arguments.achbp.resolve(), arguments.plots
        if arguments.problems:
            session.problems = sorted(arguments.problems.resolve().glob("*.hdf5"))
        for name in arguments.names or COMPARISONS:
            try:
                COMPARISONS[name](session)
            except Unavailable as reason:
                print(f"{name}: skipped: {reason}")
            if arguments.save:
                arguments.save.write_text(json.dumps(session.rows, indent=1))


if __name__ == "__main__":
    main()
