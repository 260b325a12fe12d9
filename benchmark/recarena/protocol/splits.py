"""Running a split, and checking what it returns."""

from dataclasses import dataclass
from typing import get_args

import numpy as np

from recarena.api.arrays import Array
from recarena.api.split import Parts, Targets
from recarena.data.dataset import PART_NAMES, TEST, TRAIN, VALID, Dataset
from recarena.errors import ContractError, InputError, blaming
from recarena.protocol.protocol import Protocol


@dataclass(frozen=True, eq=False)
class Division:
    """One fold's `Parts`, checked, and fitted to the dataset and the task."""

    parts: Array  # TRAIN, VALID or TEST for each row
    is_scored: Array  # for each row, whether it is a target if it is held out
    targets: Targets
    new_items_only: bool
    description: str

    @property
    def is_step_by_step(self) -> bool:
        return self.targets != "all"


def split_rows(dataset: Dataset, protocol: Protocol) -> list[Division]:
    """A division for each fold."""
    name = protocol.split_name
    with blaming(f"the split {name}"):
        returned = protocol.split.split(dataset.as_log(protocol.seed))
        folds = [returned] if isinstance(returned, Parts) else list(returned)
        if not folds or not all(isinstance(fold, Parts) for fold in folds):
            raise ContractError("it must return `Parts`, or a list of them")
        divisions = [_division(fold, dataset, protocol) for fold in folds]
    for division in divisions:
        _refuse_empty_parts(division, name)
    return divisions


def _division(fold: Parts, dataset: Dataset, protocol: Protocol) -> Division:
    n_rows = len(dataset.rows)
    is_scored = dataset.rows.targets()
    if fold.scored is not None:
        is_scored = is_scored & _mask(fold.scored, "scored", n_rows)
    if fold.targets not in get_args(Targets):
        raise ContractError(f"`targets` must be one of {', '.join(get_args(Targets))}")
    masks = [_mask(fold.test, "test", n_rows), _mask(fold.valid, "valid", n_rows)]
    return Division(
        parts=np.select(masks, [TEST, VALID], TRAIN).astype(np.int8),
        is_scored=is_scored,
        targets=fold.targets if protocol.makes_lists else "all",
        new_items_only=fold.new_items_only and protocol.makes_lists,
        description=fold.description or f"The split is {protocol.split_name}.",
    )


def _mask(returned: Array, name: str, n_rows: int) -> Array:
    mask = np.asarray(returned)
    if mask.dtype != bool or mask.shape != (n_rows,):
        raise ContractError(f"`{name}` must hold a boolean for each of the {n_rows:,} rows")
    return mask


def _refuse_empty_parts(division: Division, split_name: str) -> None:
    for part, part_name in PART_NAMES.items():
        is_of_part = division.parts == part
        if not is_of_part.any():
            lacking = f"no {part_name} rows out of {len(is_of_part):,}"
        elif part != TRAIN and not division.is_scored[is_of_part].any():
            lacking = f"no target among its {part_name} rows"
        else:
            continue
        raise InputError(f"the {split_name} split leaves {lacking}. {division.description}")
