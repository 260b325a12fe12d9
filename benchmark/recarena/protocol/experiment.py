"""A suite's data, split and made ready for every model alike."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from recarena.data.dataset import Dataset, fingerprint_features
from recarena.data.hashing import digest
from recarena.protocol.folds import Fold, make_fold
from recarena.protocol.splits import PART_NAMES, Split, split
from recarena.reading.interactions import read_rows
from recarena.reading.loading import load
from recarena.reading.settings import DataSettings
from recarena.registry import Registry
from recarena.store.records import Protocol
from recarena.suite.schema import Suite

_TIES = {
    "hash": "Equal times are ordered by a seeded hash of the ids (`ties: hash`).",
    "file": "Equal times keep their order in the file (`ties: file`).",
}


@dataclass(frozen=True, eq=False)
class Arena:
    suite: Suite
    dataset: Dataset
    split: Split
    folds: list[Fold]

    @classmethod
    def of(cls, suite: Suite, registry: Registry) -> "Arena":
        dataset = load(suite.dataset, suite.filters, suite.split, registry)
        parts, source = split(dataset, suite.split), suite.dataset.negatives
        fixed = None if source is None else read_rows(source, _for_negatives(suite.dataset))
        sampled = () if suite.task == "rating" else suite.candidates
        folds = [
            make_fold(
                dataset,
                fold,
                sampled,
                suite.split.seed,
                fixed,
                suite.masks_seen,
                needs_history=suite.task == "ranking",
            )
            for fold in parts.folds
        ]
        return cls(suite, dataset, parts, folds)

    @property
    def has_cold_users(self) -> bool:
        return any(fold.has_cold_users for fold in self.folds)

    @cached_property
    def stages(self) -> list[tuple[str, str]]:
        """The fingerprints of each fold's two stages."""
        return [(fold.tuning.fingerprint(), fold.testing.fingerprint()) for fold in self.folds]

    @cached_property
    def dataset_key(self) -> str:
        return digest(
            self.protocol.identity,
            self.stages,
            self.dataset.user_ids.keys,
            self.dataset.item_ids.keys,
        )

    def shared(self) -> dict[str, object]:
        """What workers and `bench recommend` read, by fingerprint."""
        stages = zip(
            chain(*self.stages),
            chain(*((fold.tuning, fold.testing) for fold in self.folds)),
            strict=True,
        )
        return {**dict(stages), self.dataset_key: self.dataset}

    @cached_property
    def protocol(self) -> Protocol:
        suite, dataset, rows = self.suite, self.dataset, self.dataset.rows
        sizes = {"users": len(dataset.user_ids), "items": len(dataset.item_ids), "rows": len(rows)}
        sizes |= {
            f"{name} rows": int((self.split.folds[0] == part).sum())
            for part, name in PART_NAMES.items()
        }
        tests = [fold.testing.holdout for fold in self.folds]
        identity = {
            "task": suite.task
            + (f", liked from {suite.liked:g}" if suite.task == "rating" else ""),
            "data": dataset.fingerprint(),
            "split": digest(rows.users, rows.items, suite.split.seed, *self.split.folds),
            "candidates": digest(
                [
                    {name: digest(*drawn.flat()) for name, drawn in test.negatives.items()}
                    for test in tests
                ]
            ),
            "candidate sets": ", ".join(suite.candidates),
            "refit settings": str(suite.refit).lower(),
            "seen items": "masked" if suite.masks_seen or suite.task == "rating" else "ranked",
            "users without a history": "apart" if self.has_cold_users else "pooled",
            "features": digest(
                fingerprint_features(self.folds[0].testing.known.user_features),
                fingerprint_features(self.folds[0].testing.known.item_features),
            ),
        }
        return Protocol(
            dataset=dataset.name,
            sizes=sizes,
            task=suite.task,
            description=self._description(),
            candidates=list(suite.candidates),
            metrics=list(suite.all_metrics),
            main_metric=suite.main_metric,
            identity=identity,
        )

    def _description(self) -> list[str]:
        suite = self.suite
        lines = [*self.dataset.notes, self.split.description]
        if self.dataset.has_times:
            lines.append(_TIES[suite.split.ties])
        if suite.task == "rating":
            lines.append(
                f"Predictions are clipped to the range of the training ratings. Liked means {suite.liked:g} or more."
            )
        else:
            lines += [_about(name, suite.masks_seen) for name in suite.candidates]
        for number, fold in enumerate(self.folds, 1):
            lines += [
                note if len(self.folds) == 1 else f"Fold {number}: {note}" for note in fold.notes
            ]
        if suite.refit:
            lines.append(
                "Each final model is fitted again on training and validation rows, for its best number of epochs."
            )
        return lines


def _about(candidates: str, exclude_seen: bool) -> str:
    if candidates == "full":
        seen = "but those that the user has seen" if exclude_seen else "seen or not"
        return f"`full`: every item is ranked, {seen}."
    how = {
        "uniform": "drawn uniformly",
        "popular": "drawn by training popularity",
        "fixed": "from a file",
    }
    method = candidates.rstrip("0123456789")
    count = candidates.removeprefix(method) or "the"
    pool = "unseen items" if exclude_seen else "other items, seen or not,"
    return (
        f"`{candidates}`: targets are ranked among {count} {pool} {how[method]}, "
        "the same for every model."
    )


def _for_negatives(settings: DataSettings) -> DataSettings:
    return settings.model_copy(
        update={"columns": settings.columns.model_copy(update={"rating": None, "time": None})}
    )
