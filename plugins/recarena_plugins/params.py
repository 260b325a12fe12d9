"""Parameters that several models share."""

from typing import Self

from pydantic import model_validator

from recarena import Model
from recarena.nn import Count, Depth, Size, Width


class EncoderParams(Model.Params):
    """The sizes of a transformer encoder whose heads share `hidden_size` between them."""

    hidden_size: Size = 64
    inner_size: Width = 256  # of the feed-forward layers
    n_layers: Depth = 2
    n_heads: Count = 2

    @model_validator(mode="after")
    def _heads_divide(self) -> Self:
        if self.hidden_size % self.n_heads:
            raise ValueError("hidden_size must be a multiple of n_heads")
        return self
