"""An experiment: a protocol applied to a dataset, the same for every model."""

from dataclasses import dataclass
from functools import cached_property

from recarena.data.dataset import PART_NAMES, Dataset
from recarena.errors import InputError
from recarena.protocol.fixed_negatives import FixedNegatives
from recarena.protocol.folds import Fold, make_fold
from recarena.protocol.notes import has_cold_cases_apart
from recarena.protocol.protocol import Protocol
from recarena.protocol.splits import split_rows


@dataclass(frozen=True, eq=False)
class Experiment:
    dataset: Dataset
    protocol: Protocol
    folds: list[Fold]

    @classmethod
    def of(cls, dataset: Dataset, protocol: Protocol, fixed: FixedNegatives | None) -> "Experiment":
        divisions = split_rows(dataset, protocol)
        if fixed is not None and len(divisions) > 1:
            raise InputError("one file of `negatives` cannot serve several folds")
        folds = [make_fold(dataset, division, protocol, fixed) for division in divisions]
        return cls(dataset, protocol, folds)

    @cached_property
    def has_cold_users(self) -> bool:
        """Whether test users with no history are shown apart."""
        return any(has_cold_cases_apart(fold.testing.cases, self.protocol) for fold in self.folds)

    @property
    def masks_seen(self) -> bool:
        return self.protocol.masks_seen(self.dataset)

    @property
    def recommends_only_unseen(self) -> bool:
        """The rating task masks nothing, but a list made from its scores leaves seen items out."""
        return self.masks_seen or not self.protocol.makes_lists

    @property
    def sizes(self) -> dict[str, int]:
        """Of the dataset, and of the first fold's parts."""
        dataset = self.dataset
        sizes = {"users": len(dataset.user_ids), "items": len(dataset.item_ids)}
        sizes["rows"] = len(dataset.rows)
        for part, name in PART_NAMES.items():
            sizes[f"{name} rows"] = int((self.folds[0].parts == part).sum())
        return sizes

    def describe(self) -> list[str]:
        """The board's sentences about the protocol."""
        protocol = self.protocol
        of_split = dict.fromkeys(fold.division.description for fold in self.folds)
        lines = [*self.dataset.notes, *of_split, *protocol.task.describe()]
        if protocol.makes_lists:
            lines += [one.describe(self.masks_seen) for one in protocol.candidate_sets]
        for number, fold in enumerate(self.folds, 1):
            prefix = f"Fold {number}: " if len(self.folds) > 1 else ""
            lines += [prefix + note for note in fold.notes]
        if protocol.refit:
            lines.append(
                "Each final model is fitted again on training and validation rows, "
                "for its best number of epochs."
            )
        return lines
