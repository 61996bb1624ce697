"""The bundled hydration job in PyTorch, from atoms on the device to the loss."""

from typing import Any

import torch

from .common import Floats

SIDE, SPACING, SHIFT, RADIUS_SQUARED, GROUPS = 32, 0.75, 0.75, 1.2, 8
CONVOLUTIONS = [(32, 3, 1), (64, 3, 2), (64, 3, 1), (128, 3, 2), (128, 1, 1), (1, 1, 1)]


class TorchHydration:
    def __init__(self, atoms: Floats, targets: Floats, batch: int, layout: Any) -> None:
        """atoms is molecules × atoms × (x, y, z, charge, group), padded with a group of -1."""
        torch.manual_seed(0)
        self.device = device = "cuda"
        self.batch, self.layout = batch, layout
        self.atoms = torch.tensor(atoms, dtype=torch.float32, device=device)
        self.targets = torch.tensor(targets, dtype=torch.float32, device=device)
        self.axis = SPACING * (torch.arange(SIDE, device=device) - (SIDE - 1) / 2)
        self.groups = torch.arange(GROUPS, device=device)
        layers: list[Any] = []
        channels = 1 + GROUPS
        for filters, size, stride in CONVOLUTIONS:
            layers += [torch.nn.Conv3d(channels, filters, size, stride, size // 2), torch.nn.SiLU()]
            channels = filters
        self.network = torch.nn.Sequential(*layers[:-1]).to(device).to(memory_format=layout)
        learned = self.network.parameters()
        self.optimizer = torch.optim.AdamW(learned, 2e-4, eps=1e-7, fused=True, capturable=True)

    def placed(self, xyz: Any) -> Any:
        """Each molecule rotated by a random unit quaternion, and shifted."""
        turn = torch.randn(len(xyz), 1, 4, device=self.device)
        turn = turn / turn.norm(dim=-1, keepdim=True)
        real, axis = turn[..., :1], turn[..., 1:].expand_as(xyz)
        shift = torch.empty(len(xyz), 1, 3, device=self.device).uniform_(-SHIFT, SHIFT)
        cross = torch.linalg.cross
        return xyz + 2 * cross(axis, cross(axis, xyz) + real * xyz) + shift

    def grids(self, xyz: Any, charges: Any, groups: Any) -> Any:
        """The Gaussians factor along the axes, so their sum over atoms is one matrix product."""
        squares = (xyz[..., None] - self.axis) ** 2
        x, y, z = squares.unbind(2)
        across = (y[..., None] + z[..., None, :] + 1).flatten(2)
        inverse = (x[..., None] + across[:, :, None]).rsqrt_().flatten(2)
        potential = 10 * charges[:, None] @ inverse

        x, y, z = torch.exp(squares / -RADIUS_SQUARED).unbind(2)
        along = ((groups[..., None] == self.groups)[..., None] * x[:, :, None]).flatten(2)
        density = along.mT @ (y[..., None] * z[..., None, :]).flatten(2)
        parts = [part.view(len(xyz), -1, SIDE, SIDE, SIDE) for part in (potential, density)]
        return torch.cat(parts, 1).contiguous(memory_format=self.layout)

    def loss(self) -> Any:
        """Of a random batch. Nothing here waits for the device."""
        chosen = torch.randint(len(self.atoms), (self.batch,), device=self.device)
        atoms = self.atoms[chosen]
        grids = self.grids(self.placed(atoms[..., :3]), atoms[..., 3], atoms[..., 4])
        predictions = self.network(grids).sum((1, 2, 3, 4)) / 4
        return torch.nn.functional.smooth_l1_loss(predictions, self.targets[chosen])
