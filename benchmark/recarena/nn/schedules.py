"""How the learning rate changes, in training of a set length and in training with no set end."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable

import torch
from torch import nn

_STEPS_BETWEEN_SAMPLES = 4  # of the weights; neighbouring steps hardly differ
_RECENCY = 4  # the average weighs sample n by about n ^ (this - 1)


class Schedule(ABC):
    """The loop calls `after_step` after each step, and `pause` and `resume` around scoring."""

    @abstractmethod
    def epochs(self) -> Iterable[int]:
        """The numbers of the epochs, from 0."""

    @abstractmethod
    def share_of_peak(self, epochs_done: float) -> float:
        """The learning rate, as a share of its peak."""

    def after_step(self) -> None:  # noqa: B027
        """Nothing, by default."""

    def pause(self) -> None:  # noqa: B027
        """Nothing, by default."""

    def resume(self) -> None:  # noqa: B027
        """Nothing, by default."""


class SetLength(Schedule):
    """The rate rises to its peak in a share `warmup` of the epochs, and then falls to 0."""

    def __init__(self, n_epochs: int, warmup: float) -> None:
        self.n_epochs = n_epochs
        self.warmup = warmup

    def epochs(self) -> Iterable[int]:
        return range(self.n_epochs)

    def share_of_peak(self, epochs_done: float) -> float:
        progress = epochs_done / self.n_epochs
        if progress < self.warmup:
            return progress / self.warmup
        return (1 - progress) / (1 - self.warmup)


class OpenEnded(Schedule):
    """The rate never falls to 0. In its place, the network scores with an average of its weights.

    Averaging takes out the noise of the last steps, as a falling rate would. So every epoch is as
    good as an end, and no epoch depends on how many will follow it.

    Args:
        network: The network that is trained.
        least_epochs: Sets the pace of the warm-up and of the rate's slow fall.
        warmup: The share of those epochs in which the rate rises to its peak.
    """

    def __init__(self, network: nn.Module, least_epochs: int, warmup: float) -> None:
        self.least_epochs = least_epochs
        self.warmup = warmup
        norms = [
            layer
            for layer in network.modules()
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d)
        ]
        statistics = [each for norm in norms for each in (norm.running_mean, norm.running_var)]
        self._weights = [*network.parameters(), *(each for each in statistics if each is not None)]
        self._averages = [weight.detach().clone() for weight in self._weights]
        self._n_steps = 0

    def epochs(self) -> Iterable[int]:
        return itertools.count()

    def share_of_peak(self, epochs_done: float) -> float:
        progress = epochs_done / self.least_epochs
        if progress < self.warmup:
            return progress / self.warmup
        return 1 / math.sqrt(1 + progress - self.warmup)

    @torch.no_grad()
    def after_step(self) -> None:
        n_samples, n_since = divmod(self._n_steps, _STEPS_BETWEEN_SAMPLES)
        self._n_steps += 1
        if n_since == 0:
            for average, weight in zip(self._averages, self._weights, strict=True):
                average.lerp_(weight, _RECENCY / (n_samples + _RECENCY))

    def pause(self) -> None:
        self._swap()

    def resume(self) -> None:
        self._swap()

    @torch.no_grad()
    def _swap(self) -> None:
        for number, weight in enumerate(self._weights):
            own = weight.clone()
            weight.copy_(self._averages[number])
            self._averages[number] = own
