"""A suite's `tuning` block."""

from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from recarena.api.settings import Settings
from recarena.text import counted

DEFAULT_TRIALS = 10
MOST_TRIALS = 10_000


class Tuning(Settings):
    shorthand = "trials"

    # Left out, it is the default number, or the whole grid.
    trials: Annotated[int, Field(ge=0, le=MOST_TRIALS)] | None = None
    metric: Any = None  # written like an entry of `metrics`
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    prune: bool = True
    parallel: PositiveInt = 2
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0

    def describe(self) -> str:
        """The budget, for the board."""
        if self.trials == 0:
            return "no tuning"
        if self.sampler == "grid" and not self.trials:
            size = "the whole grid"
        else:
            sampler = "TPE" if self.sampler == "tpe" else self.sampler
            size = f"up to {counted(self.trials or DEFAULT_TRIALS, f'{sampler} trial')}"
        return f"{size}, the defaults first, {'with median' if self.prune else 'without'} pruning"
