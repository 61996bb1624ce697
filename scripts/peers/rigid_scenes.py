"""Rigid bodies in contact, described once for Darkfield and for its peers."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from .common import Floats
from .fclib import GlobalProblem

GRAVITY = np.array([0, 0, -9.81])
STEP = 0.01
ERP = 0.2


@dataclass
class Body:
    mass: float
    inertia: Floats
    position: Floats
    velocity: Floats = field(default_factory=lambda: np.zeros(6))


@dataclass
class Contact:
    bodies: tuple[int, int]  # the normal points at the first; the second may be -1, the world
    position: Floats
    normal: Floats = field(default_factory=lambda: np.array([0.0, 0, 1]))
    tangent: Floats = field(default_factory=lambda: np.array([1.0, 0, 0]))
    mu: float = 0.5
    depth: float = 0


@dataclass
class Scene:
    bodies: list[Body] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)
    cfm: float = 1e-10  # in ODE's sense, which is for forces; this is its default

    def free_velocities(self) -> Floats:
        return np.array([body.velocity + np.r_[STEP * GRAVITY, 0, 0, 0] for body in self.bodies])

    def jacobians(self) -> Floats:
        """Indexed by contact, row, body of the pair and degree of freedom."""
        normal, tangent, position = (
            np.array([getattr(contact, name) for contact in self.contacts])
            for name in ("normal", "tangent", "position")
        )
        axes = np.stack([normal, tangent, np.cross(normal, tangent)], axis=1)[:, :, None]
        pairs = np.array([contact.bodies for contact in self.contacts])
        arms = position[:, None] - np.array([body.position for body in self.bodies])[pairs]
        torques = np.cross(arms[:, None], axes)
        signs = (np.array([1, -1]) * (pairs >= 0))[:, None, :, None]
        whole: Floats = signs * np.concatenate([axes + 0 * torques, torques], axis=-1)
        return whole

    def write_rows(self, path: Path) -> None:
        """The rows that ODE makes with dContactApprox1."""
        lines = []
        for body, velocity in zip(self.bodies, self.free_velocities(), strict=True):
            inertia = body.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
            lines.append(["body", body.mass, *np.r_[inertia, velocity]])
        cfm = self.cfm / STEP
        jacobians = self.jacobians().reshape(-1, 3, 12).tolist()
        for i, (c, (normal, *tangents)) in enumerate(zip(self.contacts, jacobians, strict=True)):
            lines.append(["row", *c.bodies, *normal, ERP * c.depth / STEP, cfm, 0, "inf", -1])
            lines += [["row", *c.bodies, *row, 0, cfm, -c.mu, c.mu, 3 * i] for row in tangents]
        path.write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))

    def with_cones(self) -> GlobalProblem:
        blocks = [part for b in self.bodies for part in (b.mass * np.eye(3), b.inertia)]
        m = sparse.block_diag(blocks, format="csr")
        values = self.jacobians()
        contact, row, side, freedom = np.nonzero(values)
        body = np.array([c.bodies for c in self.contacts])[contact, side]
        h = sparse.coo_matrix(
            (values[contact, row, side, freedom], (6 * body + freedom, 3 * contact + row)),
            shape=(m.shape[0], 3 * len(self.contacts)),
        )
        w = np.array([[-ERP * c.depth / STEP, 0, 0] for c in self.contacts]).ravel()
        mu = np.array([c.mu for c in self.contacts], float)
        return GlobalProblem(m, h, m @ self.free_velocities().ravel(), w, mu)

    def add_box(self, length: float, x: float, level: int) -> int:
        """A box of 1 kg that is 1 deep and 1 high."""
        inertia = np.diag([2, length**2 + 1, length**2 + 1]) / 12
        self.bodies.append(Body(1, inertia, np.array([x, 0, level + 0.5])))
        return len(self.bodies) - 1

    def add_face(self, upper: int, lower: int, left: float, right: float) -> None:
        z = self.bodies[upper].position[2] - 0.5
        corners = [np.array([x, y, z]) for x in (left, right) for y in (-0.5, 0.5)]
        self.contacts += [Contact((upper, lower), corner) for corner in corners]


def columns(count: int, height: int) -> Scene:
    scene = Scene()
    for x in range(0, 2 * count, 2):
        for level in range(height):
            box = scene.add_box(1, x, level)
            scene.add_face(box, box - 1 if level > 0 else -1, x - 0.5, x + 0.5)
    return scene


def wall(width: int, height: int) -> Scene:
    scene = Scene()
    for level in range(height):
        for place in range(width):
            x = 2 * place + level % 2 / 2
            brick = scene.add_box(2, x, level)
            if level == 0:
                scene.add_face(brick, -1, x - 1, x + 1)
                continue
            for below in range(max(place - 1, 0), min(place + 2, width)):
                lower = (level - 1) * width + below
                centre = float(scene.bodies[lower].position[0])
                if abs(centre - x) < 2:
                    scene.add_face(brick, lower, max(x, centre) - 1, min(x, centre) + 1)
    return scene


def jumble(seed: int, bodies: int, contacts: int, mu: float = 0.5) -> Scene:
    """Moving anisotropic bodies with random contacts, which stick, slide and separate."""
    random = np.random.default_rng(seed)
    scene = Scene()
    for _ in range(bodies):
        mass = random.uniform(0.5, 3)
        turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
        inertia = turn @ np.diag(mass * random.uniform(0.3, 0.55, 3)) @ turn.T
        position, velocity = random.uniform(-0.5, 0.5, 3), random.normal(size=6)
        scene.bodies.append(Body(mass, (inertia + inertia.T) / 2, position, velocity))
    for _ in range(contacts):
        lower, upper = sorted(int(i) - 1 for i in random.choice(bodies + 1, 2, replace=False))
        normal, tangent, _ = np.linalg.qr(random.normal(size=(3, 3)))[0]
        position = random.uniform(-0.5, 0.5, 3)
        scene.contacts.append(Contact((upper, lower), position, normal, tangent, mu))
    return scene
