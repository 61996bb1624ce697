"""Periodic forces by a Python call with new positions, beside OpenMM and torch-pme, from PyPI."""

import itertools
import math
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .common import ROOT, Floats, Session, Unavailable, median_seconds
from .water import System, adk, water_box

KJ_PER_MOL = 1389.35457644  # e²/Å
Forces = Callable[[int], Any]  # of a frame, in kJ/mol/Å


def module(session: Session, device: int) -> Any:
    os.environ["DARKFIELD_LIBRARY"] = str(session.program.parent / "libdarkfield.so.0")
    sys.path.insert(0, str(ROOT / "src/python"))
    import darkfield

    darkfield.gpu_index = device
    return darkfield


def openmm_forces(system: System, session: Session, on_gpu: bool) -> Iterator[tuple[str, Forces]]:
    """Each platform and cutoff, at OpenMM's default tolerance and in single precision."""
    try:
        import openmm
    except ImportError:
        raise Unavailable("no OpenMM") from None
    count = openmm.Platform.getNumPlatforms()
    names = {openmm.Platform.getPlatform(i).getName() for i in range(count)}
    for name, cutoff in itertools.product(
        sorted(names & ({"CUDA", "OpenCL"} if on_gpu else {"CPU"})), (0.7, 0.9)
    ):
        model, force = openmm.System(), openmm.NonbondedForce()
        for charge in system.charges:
            model.addParticle(1)
            force.addParticle(charge, 0.1, 0)
        force.createExceptionsFromBonds(system.bonds.tolist(), 0, 0)
        force.setNonbondedMethod(force.PME)
        force.setCutoffDistance(cutoff)
        force.setUseDispersionCorrection(False)
        force.setExceptionsUsePeriodicBoundaryConditions(True)
        model.addForce(force)
        # OpenMM wants its edges reduced, which rounding can just spoil.
        boxes = [cell / 10 * (1 - 1e-7 * np.tri(3, k=-1)) for cell in system.cells]
        model.setDefaultPeriodicBoxVectors(*boxes[0])
        properties = {} if on_gpu else {"Threads": str(session.threads)}
        platform = openmm.Platform.getPlatformByName(name)
        context = openmm.Context(model, openmm.VerletIntegrator(1e-3), platform, properties)
        frames = [xyz / 10 for xyz in system.frames]

        def forces(i: int, on: Any = context, at: Any = frames, box: Any = boxes) -> Any:
            on.setPeriodicBoxVectors(*box[i])
            on.setPositions(at[i])
            return on.getState(getForces=True).getForces(asNumpy=True)._value

        yield f"OpenMM {name}, {10 * cutoff:g} Å", forces


def torch_pme_forces(system: System) -> Iterator[tuple[str, Forces]]:
    """P3M on tensors that stay on the GPU. Its neighbour list is made beforehand, and not timed."""
    try:
        import torch
        import torchpme
        from scipy.spatial import cKDTree
    except ImportError:
        raise Unavailable("no torch-pme") from None

    def tensor(values: Any) -> Any:
        return torch.tensor(values, dtype=torch.float32, device="cuda")

    side = system.cells[0][0, 0]
    xyz = system.frames[0] % side
    for cutoff in (4.0, 5.0, 6.5):
        pairs = cKDTree(xyz, boxsize=side).query_pairs(cutoff, output_type="ndarray")
        shifts = tensor(side * np.rint((xyz[pairs[:, 0]] - xyz[pairs[:, 1]]) / side))
        smearing = cutoff / (2.6 * math.sqrt(2))
        potential = torchpme.CoulombPotential(smearing=smearing)
        calculator = torchpme.P3MCalculator(potential, 0.9 * smearing, interpolation_nodes=5)
        state = (
            calculator.to(device="cuda", dtype=torch.float32),
            tensor(system.charges[:, None]),
            tensor(system.cells[0]),
            tensor(xyz).requires_grad_(),
            torch.tensor(pairs, device="cuda"),
            shifts,
        )

        def forces(_: int, own: Any = state) -> Any:
            p3m, q, cell, at, near, shift = own
            distances = (at[near[:, 1]] - at[near[:, 0]] + shift).norm(dim=1)
            energy = (q * p3m(q, cell, at, near, distances)).sum()
            gradient = torch.autograd.grad(-KJ_PER_MOL * energy, at)[0]
            torch.cuda.synchronize()
            return gradient

        yield f"torch-pme, {cutoff:g} Å", forces


def compare(
    session: Session, system: System, device: int, peers: Iterator[tuple[str, Forces]], bonded: bool
) -> None:
    """Errors are RMS, in the first frame, against Darkfield's Ewald sum in float64."""
    darkfield = module(session, device)
    keys = {"units": "kJ/mol/e"} | ({"exclude": "bonded", "bonds": system.bonds} if bonded else {})

    def ours(**more: object) -> Forces:
        return lambda i: (
            darkfield.coulomb(system.frames[i], system.charges, system.cells[i], **keys, **more)
        ).forces

    exact: Floats = ours(method="direct")(0)
    work = system.name + (", bonded pairs out" if bonded else "")

    def measure(who: str, forces: Forces, best: float | None = None) -> float:
        first = forces(0)
        first = first.cpu().numpy() if hasattr(first, "cpu") else first
        error = np.linalg.norm(first / (10 if "OpenMM" in who else 1) - exact)
        turns = itertools.cycle(range(len(system.frames)))
        seconds = median_seconds(lambda: forces(next(turns)), runs=21)
        figures = {"speedup": best / seconds} if best else {}
        session.record(work, who, seconds, error=float(error / np.linalg.norm(exact)), **figures)
        return seconds

    best = min(measure(who, forces) for who, forces in peers)
    for tolerance in (1e-4, 2e-3):
        measure(f"darkfield, {tolerance:g}", ours(tolerance=tolerance), best)


def openmm_on_gpu(session: Session) -> None:
    """Forces on 98,304 and 985,527 atoms of water on the GPU, beside OpenMM."""
    session.gpu()
    for system in map(water_box, (32, 69)):
        compare(session, system, 0, openmm_forces(system, session, True), bonded=True)


def torch_pme_on_gpu(session: Session) -> None:
    """Forces on 3,000, 98,304 and 985,527 atoms of water on the GPU, beside torch-pme."""
    session.gpu()
    for system in map(water_box, (10, 32, 69)):
        compare(session, system, 0, torch_pme_forces(system), bonded=False)


def openmm_on_cpu(session: Session) -> None:
    """Forces on adk on the CPU, beside OpenMM. It needs --adk and MDAnalysis."""
    system = adk(session.adk)
    compare(session, system, -1, openmm_forces(system, session, False), bonded=True)
