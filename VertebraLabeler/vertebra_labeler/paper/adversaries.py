"""The paper's two adversaries, which judge whether level maps look like a spine's."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional

from vertebra_labeler.shared.fitting.settings import Settings
from vertebra_labeler.shared.fitting.task import MapJudge

_PYRAMID_LEVELS = (3, 4)
_PENALTY_WEIGHT = 10.0  # The usual weight of a gradient penalty.
_DROPOUT = 0.2


def _layer(convolution: nn.Conv3d | nn.ConvTranspose3d, *after: nn.Module) -> nn.Sequential:
    return nn.Sequential(
        convolution, nn.LeakyReLU(0.2), nn.BatchNorm3d(convolution.out_channels), *after
    )


class Autoencoder(nn.Module):
    """The energy-based judge.

    It is fully convolutional, so it learns how neighbouring vertebrae lie, and not whole spines.
    """

    def __init__(self) -> None:
        super().__init__()
        dilated = {"padding": (2, 4, 4), "dilation": (1, 2, 2)}
        self.layers = nn.Sequential(
            _layer(nn.Conv3d(1, 5, 5, padding=2), nn.Dropout(_DROPOUT)),
            _layer(nn.Conv3d(5, 10, 5, padding=2), nn.Dropout(_DROPOUT), nn.AvgPool3d(2)),
            _layer(nn.Conv3d(10, 10, 5, **dilated), nn.Dropout(_DROPOUT), nn.AvgPool3d(2)),  # type: ignore[arg-type]
            _layer(nn.Conv3d(10, 10, 5, **dilated), nn.Dropout(_DROPOUT)),  # type: ignore[arg-type]
            _layer(nn.ConvTranspose3d(10, 5, 4, 2, 1)),
            _layer(nn.ConvTranspose3d(5, 5, 4, 2, 1)),
            nn.Conv3d(5, 1, 1),
        )

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        """Each volume's energy: its distance from its reconstruction."""
        volumes = functional.pad(volumes, (0, 0, 0, 0, 0, -volumes.shape[2] % 4))
        return torch.linalg.vector_norm((volumes - self.layers(volumes)).flatten(1), dim=1)


class Critic(nn.Module):
    """The Wasserstein judge: an encoder whose pyramid pooling gives 1820 numbers at any size."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _layer(nn.Conv3d(1, 5, 5, padding=2)),
            _layer(nn.Conv3d(5, 10, 5, 2, 2)),
            _layer(nn.Conv3d(10, 10, 5, (1, 2, 2), 2)),
            _layer(nn.Conv3d(10, 20, 5, 2, 2)),
        )
        self.score = nn.Linear(20 * sum(level**3 for level in _PYRAMID_LEVELS), 1)

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        features = self.layers(volumes)
        pools = [functional.adaptive_max_pool3d(features, n).flatten(1) for n in _PYRAMID_LEVELS]
        return self.score(torch.cat(pools, 1))[:, 0]


def energy_loss(real: torch.Tensor, fake: torch.Tensor, margin: float) -> torch.Tensor:
    """The paper's equation 2, from the energies of true and of predicted maps."""
    return (real + (margin - fake).clamp(min=0)).mean()


def wasserstein_loss(
    critic: Callable[[torch.Tensor], torch.Tensor], real: torch.Tensor, fake: torch.Tensor
) -> torch.Tensor:
    """The paper's equation 5: the critic's loss, with a penalty that holds its slope near 1."""
    share = torch.rand(len(real), *[1] * (real.ndim - 1), device=real.device)
    between = torch.lerp(fake, real, share).requires_grad_()
    (slopes,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    penalty = (torch.linalg.vector_norm(slopes.flatten(1), dim=1) - 1).square()
    return (critic(fake) - critic(real) + _PENALTY_WEIGHT * penalty).mean()


class Adversary(MapJudge):
    """One judge for each view. Maps are (batch, view, row, column, background and levels)."""

    def __init__(self, settings: Settings):
        super().__init__()
        self._settings = settings
        self._by_energy = settings.adversary == "energy"
        judge = Autoencoder if self._by_energy else Critic
        self.judges = nn.ModuleList([judge(), judge()])

    def generator_loss(self, maps: torch.Tensor) -> torch.Tensor:
        """The first term of equation 3 or 6, over both views. Unseen samples add nothing."""
        views = zip(self.judges, self._volumes(maps), strict=True)
        verdict = torch.stack([judge(view).sum() for judge, view in views]).sum()
        cost = verdict if self._by_energy else -verdict  # A critic scores true maps higher.
        return cost * self._settings.adversary_weight / len(maps)

    def own_loss(self, maps: torch.Tensor, truth: torch.Tensor, progress: float) -> torch.Tensor:
        """The judges' loss over both views. The margin falls to zero as `progress` rises to one."""
        margin = self._settings.margin * (1 - progress)
        views = zip(self.judges, self._volumes(truth), self._volumes(maps.detach()), strict=True)
        losses = [
            energy_loss(judge(real), judge(fake), margin)
            if self._by_energy
            else wasserstein_loss(judge, real, fake)
            for judge, real, fake in views
        ]
        return torch.stack(losses).sum()

    def _volumes(self, maps: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """For each view, the levels as the depth of a volume, without the background."""
        pool = self._settings.adversary_pool
        levels = maps[: self._settings.adversary_batch or None, ..., 1:].permute(0, 1, 4, 2, 3)
        # Scaled so that distances, and so the margin, do not depend on the pooling.
        return (functional.avg_pool3d(levels, (1, pool, pool)) * (pool / 2))[:, :, None].unbind(1)
