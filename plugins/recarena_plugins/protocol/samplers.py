"""Samplers of negatives."""

from recarena import Array, Sampler, Train


class Uniform(Sampler):
    """Every item is as likely, which is what the base class does."""

    def describe(self) -> str:
        return "drawn uniformly"


class Popular(Sampler):
    """An item's chance is in proportion to its training rows."""

    def item_weights(self, train: Train) -> Array:
        return train.item_counts

    def describe(self) -> str:
        return "drawn by training popularity"
