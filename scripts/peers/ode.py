"""ODE's dWorldQuickStep, in doubles."""

import ctypes
import ctypes.util
import time
from ctypes import c_double, c_int, c_void_p
from typing import Any

import numpy as np

from .common import Floats, Unavailable
from .rigid_scenes import ERP, GRAVITY, STEP, Scene

GIVEN_TANGENT, FRICTION_PYRAMID = 0x2, 0x3000


class Contact(ctypes.Structure):
    _fields_ = [
        ("mode", c_int),
        ("mu", c_double),
        ("rest_of_surface", c_double * 13),
        ("position", c_double * 4),
        ("normal", c_double * 4),
        ("depth", c_double),
        ("geoms", c_void_p * 2),
        ("sides", c_int * 2),
        ("tangent", c_double * 4),
    ]


class World:
    """A scene whose every step starts from the same state."""

    def __init__(self, scene: Scene) -> None:
        if (name := ctypes.util.find_library("ode")) is None:
            raise Unavailable("no libode-dev")
        self.library = ctypes.CDLL(name)
        self.scene = scene
        self.call("dInitODE")
        if not self.library.dCheckConfiguration(b"ODE_double_precision"):
            raise Unavailable("this ODE has single precision")
        self.world = self.call("dWorldCreate")
        self.call("dWorldSetGravity", self.world, *GRAVITY)
        self.call("dWorldSetCFM", self.world, float(scene.cfm))
        self.call("dWorldSetERP", self.world, ERP)
        self.bodies = [self.call("dBodyCreate", self.world) for _ in scene.bodies]
        for handle, body in zip(self.bodies, scene.bodies, strict=True):
            mass = (c_double * 17)()
            inertia = body.inertia[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
            self.call("dMassSetParameters", mass, float(body.mass), 0.0, 0.0, 0.0, *inertia)
            self.call("dBodySetMass", handle, mass)
            self.call("dBodySetGyroscopicMode", handle, 0)
        for c in scene.contacts:
            contact = Contact(GIVEN_TANGENT | FRICTION_PYRAMID, c.mu, depth=c.depth)
            contact.position[:3], contact.normal[:3] = c.position, c.normal
            contact.tangent[:3] = c.tangent
            joint = self.call("dJointCreateContact", self.world, None, ctypes.byref(contact))
            ends = (self.bodies[i] if i >= 0 else None for i in c.bodies)
            self.call("dJointAttach", joint, *ends)

    def call(self, name: str, *arguments: Any) -> c_void_p:
        function = getattr(self.library, name)
        function.restype = c_void_p
        return c_void_p(function(*(c_double(a) if isinstance(a, float) else a for a in arguments)))

    def use_threads(self, count: int) -> None:
        threading = self.call("dThreadingAllocateMultiThreadedImplementation")
        pool = self.call("dThreadingAllocateThreadPool", count, ctypes.c_size_t(0), 0, None)
        self.call("dThreadingThreadPoolServeMultiThreadedImplementation", pool, threading)
        functions = self.call("dThreadingImplementationGetFunctions", threading)
        self.call("dWorldSetStepThreadingImplementation", self.world, functions, threading)

    def step(self, sweeps: int) -> float:
        """Returns the seconds that it took."""
        for handle, body in zip(self.bodies, self.scene.bodies, strict=True):
            self.call("dBodySetPosition", handle, *map(float, body.position))
            self.call("dBodySetQuaternion", handle, (c_double * 4)(1))
            self.call("dBodySetLinearVel", handle, *body.velocity[:3])
            self.call("dBodySetAngularVel", handle, *body.velocity[3:])
        self.call("dWorldSetQuickStepNumIterations", self.world, sweeps)
        start = time.perf_counter()
        self.call("dWorldQuickStep", self.world, STEP)
        return time.perf_counter() - start

    def velocities(self) -> Floats:
        """Linear and angular velocity, six numbers per body."""
        names = "dBodyGetLinearVel", "dBodyGetAngularVel"
        found = (self.call(name, handle) for handle in self.bodies for name in names)
        return np.array([ctypes.cast(p, ctypes.POINTER(c_double))[:3] for p in found]).ravel()
