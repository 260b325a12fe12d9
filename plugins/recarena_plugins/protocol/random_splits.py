"""Splits that hold out random rows, users or items."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from recarena import InputError, Log, Parts, Split
from recarena_plugins.protocol.shares import Shares, how_many, refuse_all_rows


class Random(Split):
    """Random shares of all rows. Repeats of a user and an item stay together."""

    Params = Shares

    def split(self, log: Log) -> Parts:
        test, valid = self.params.test, self.params.valid
        places = np.argsort(log.shuffled_rows())
        return Parts(
            test=places < round(test * len(log)),
            valid=places < round((test + valid) * len(log)),
            description=f"A random {test:.0%} of the rows are the test, and {valid:.0%} validate.",
        )


class KFold(Split):
    """Each of several random parts is the test in turn, and a share of the rest validates."""

    class Params(Split.Params):
        folds: Annotated[int, Field(ge=2, le=100)] = 5
        valid: PositiveFloat = 0.1

        @model_validator(mode="after")
        def _leave_some(self) -> Self:
            refuse_all_rows(1 / self.folds + self.valid)
            return self

    @property
    def n_folds(self) -> int:
        return int(self.params.folds)

    def split(self, log: Log) -> list[Parts]:
        fold_of_row = np.argsort(log.shuffled_rows()) * self.n_folds // len(log)
        n_valid = round(self.params.valid * len(log))
        description = (
            f"{self.n_folds} random folds, pooled. "
            f"Each is tuned apart, on {self.params.valid:.0%} of the rows."
        )
        folds = []
        for fold in range(self.n_folds):
            test = fold_of_row == fold
            shuffled = log.shuffled_rows(f"fold {fold}")
            valid = np.zeros(len(log), bool)
            valid[shuffled[~test[shuffled]][:n_valid]] = True
            folds.append(Parts(test, valid, description))
        return folds


class Users(Split):
    """Whole users are held out. `test` and `valid` are shares of the users, or counts."""

    class Params(Split.Params):
        test: PositiveFloat = 0.2
        valid: PositiveFloat = 0.1
        pick: Literal["random", "last"] = "random"

    def split(self, log: Log) -> Parts:
        n_test = how_many(self.params.test, len(log.user_ids))
        n_valid = how_many(self.params.valid, len(log.user_ids))
        if self.params.pick == "last":
            order, how = log.users_by_id()[::-1], "the last by id"
        else:
            order, how = log.shuffled_users(), "at random"
        places = np.argsort(order)[log.users]
        description = (
            f"Whole users are held out ({how}): "
            f"{n_test:,} for the test and {n_valid:,} for validation."
        )
        return Parts(places < n_test, places < n_test + n_valid, description)


class Items(Split):
    """Whole items are held out, and ranked among themselves. Sizes are shares or counts."""

    class Params(Split.Params):
        test: PositiveFloat = 0.2
        valid: PositiveFloat = 0.1

    def split(self, log: Log) -> Parts:
        if not log.has_item_features:
            raise InputError(
                "held-out items are known only by their features; give `dataset` an `items:` file"
            )
        n_test = how_many(self.params.test, len(log.item_ids))
        n_valid = how_many(self.params.valid, len(log.item_ids))
        places = np.argsort(log.shuffled_items())[log.items]
        description = (
            f"Whole items are held out at random: {n_test:,} for the test and {n_valid:,} for "
            "validation. A model knows them only by their features."
        )
        return Parts(places < n_test, places < n_test + n_valid, description, new_items_only=True)
