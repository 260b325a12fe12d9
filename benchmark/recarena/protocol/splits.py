"""Running a split, and checking what it returns."""

import numpy as np

from recarena.api.arrays import Array
from recarena.api.split import Parts
from recarena.data.dataset import PART_NAMES, TEST, TRAIN, VALID, Dataset
from recarena.errors import ContractError, InputError, blaming
from recarena.protocol.protocol import Protocol


def split_rows(dataset: Dataset, protocol: Protocol) -> tuple[list[Array], list[str]]:
    """For each fold, the part of every row; and the split's sentences for the board."""
    name = protocol.split_name
    with blaming(f"the split {name}"):
        returned = protocol.split.split(dataset.as_log(protocol.seed))
        folds = [returned] if isinstance(returned, Parts) else list(returned)
        if not folds or not all(isinstance(fold, Parts) for fold in folds):
            raise ContractError("it must return `Parts`, or a list of them")
        numbered = [_numbered(fold, len(dataset.rows)) for fold in folds]
    for parts, fold in zip(numbered, folds, strict=True):
        for part, part_name in PART_NAMES.items():
            if not (parts == part).any():
                raise InputError(
                    f"the {name} split leaves no {part_name} rows out of {len(parts):,}. "
                    f"{fold.description}".strip()
                )
    descriptions = (fold.description or f"The split is {name}." for fold in folds)
    return numbered, list(dict.fromkeys(descriptions))


def _numbered(fold: Parts, n_rows: int) -> Array:
    test, valid = np.asarray(fold.test), np.asarray(fold.valid)
    if any(mask.dtype != bool or mask.shape != (n_rows,) for mask in (test, valid)):
        raise ContractError(f"`test` and `valid` must each hold a boolean for all {n_rows} rows")
    return np.select([test, valid], [TEST, VALID], TRAIN).astype(np.int8)
