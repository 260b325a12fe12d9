"""The training loop: epochs of steps, under a schedule."""

from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn

from recarena.api.arrays import Array
from recarena.nn.schedules import Schedule


def train_epochs(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    make_batches: Callable[[], Sequence[Array]],
    loss_of: Callable[[Array], Tensor],
    schedule: Schedule,
    is_bfloat16: bool,
    device: torch.device,
) -> Iterator[float]:
    """Train a network, and pause after each epoch with the network ready to score.

    Args:
        network: The network to train.
        optimizer: Its optimizer. Each group's learning rate is the peak of that group's schedule.
        make_batches: Gives one epoch's batches.
        loss_of: Gives the mean loss of a batch.
        schedule: Gives the epochs and their learning rates.
        is_bfloat16: Whether matrix products are in bfloat16.
        device: Where the network is.

    Yields:
        Each epoch's mean loss.
    """
    peak_rates = [group["lr"] for group in optimizer.param_groups]
    for epoch in schedule.epochs():
        network.train()
        batches = make_batches()
        total_loss = torch.zeros((), device=device)  # a tensor, so that no step waits for a GPU
        for step, batch in enumerate(batches):
            share = schedule.share_of_peak(epoch + (step + 0.5) / len(batches))
            for group, peak_rate in zip(optimizer.param_groups, peak_rates, strict=True):
                group["lr"] = peak_rate * share
            with torch.autocast(device.type, torch.bfloat16, enabled=is_bfloat16):
                loss = loss_of(batch)
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.after_step()
            total_loss += loss.detach()
        network.eval()
        schedule.pause()
        yield total_loss.item() / max(len(batches), 1)
        schedule.resume()
