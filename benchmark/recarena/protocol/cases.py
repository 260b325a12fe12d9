"""From the held-out rows of validation or the test to cases."""

import numpy as np

from recarena.api.arrays import Array, Ragged
from recarena.api.cases import Cases
from recarena.api.inputs import Train
from recarena.api.randomness import mix, salt
from recarena.data.dataset import Dataset
from recarena.protocol.protocol import Protocol


def make_cases(
    dataset: Dataset, parts: Array, part: int, known: Train, protocol: Protocol
) -> Cases:
    """The cases of one part.

    Args:
        dataset: All the rows.
        parts: The part of each.
        part: `VALID` or `TEST`.
        known: The rows of the parts before it, which are revealed.
        protocol: Its task says which held-out rows share a case.
    """
    rows = dataset.rows
    held_out = np.flatnonzero(parts == part)
    is_first = protocol.task.case_starts(rows.users[held_out])
    case_numbers = np.cumsum(is_first) - 1
    first_targets = held_out[is_first]
    users = rows.users[first_targets]

    n_revealed = known.by_user.histories.lengths
    n_of_earlier_users = np.cumsum(n_revealed) - n_revealed
    history_lengths = np.cumsum(parts < part)[first_targets] - n_of_earlier_users[users]

    revealed = known.by_user.take(users)
    return Cases(
        queries=revealed.head(history_lengths),
        targets=Ragged.grouped(rows.items[held_out], case_numbers, len(users)),
        ratings=Ragged.grouped(rows.ratings[held_out], case_numbers, len(users)),
        seen=revealed.histories,
        exclude_seen=protocol.masks_seen(dataset),
        keys=mix(salt(f"holdout {part}", protocol.seed), dataset.user_ids.keys[users]),
    )
