"""The training loop: epochs of steps, under a schedule of learning rates."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.nn.params import TrainingParams


def train_epochs(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    make_batches: Callable[[], Sequence[Array]],
    loss_of: Callable[[Array], Tensor],
    params: TrainingParams,
    device: torch.device,
) -> Iterator[float]:
    """Train a network, and pause after each epoch with the network ready to score.

    Args:
        network: The network to train.
        optimizer: Its optimizer. Each group's learning rate is the peak of that group's schedule.
        make_batches: Gives one epoch's batches.
        loss_of: Gives the mean loss of a batch.
        params: Settled parameters, of which `epochs`, `warmup` and `precision` are read.
        device: Where the network is.

    Yields:
        Each epoch's mean loss.
    """
    assert params.epochs is not None
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    is_bfloat16 = params.precision == "bfloat16"
    for epoch in range(params.epochs):
        network.train()
        batches = make_batches()
        total_loss = torch.zeros((), device=device)  # a tensor, so that no step waits for a GPU
        for step, batch in enumerate(batches):
            progress = (epoch + (step + 0.5) / len(batches)) / params.epochs
            for group, peak_rate in zip(optimizer.param_groups, peak_rates, strict=True):
                group["lr"] = peak_rate * _share_of_peak(progress, params.warmup)
            with torch.autocast(device.type, torch.bfloat16, enabled=is_bfloat16):
                loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            total_loss += loss.detach()
        network.eval()
        yield total_loss.item() / max(len(batches), 1)


def _share_of_peak(progress: float, warmup: float) -> float:
    """Rises from 0 to 1 until `progress` reaches `warmup`, and falls back to 0 at the end."""
    if progress < warmup:
        return progress / warmup
    return (1 - progress) / (1 - warmup)
