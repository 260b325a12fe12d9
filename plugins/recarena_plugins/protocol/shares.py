"""The sizes of a split's parts."""

from typing import Self

from pydantic import PositiveFloat, model_validator

from recarena import Split


def how_many(share_or_count: float, total: int) -> int:
    """Below 1 it is a share of the total, which takes at least one."""
    return max(1, round(share_or_count * total)) if share_or_count < 1 else int(share_or_count)


class Shares(Split.Params):
    test: PositiveFloat = 0.2
    valid: PositiveFloat = 0.1

    @model_validator(mode="after")
    def _leave_some(self) -> Self:
        refuse_all_rows(self.test + self.valid)
        return self


def refuse_all_rows(held_out_share: float) -> None:
    if held_out_share >= 1:
        raise ValueError(
            "`test` and `valid` are shares of all rows, and must leave some for training"
        )
