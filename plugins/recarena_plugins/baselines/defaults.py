"""Defaults that follow from the training rows."""

from pydantic import BaseModel

from recarena import Train


def is_dense(train: Train) -> bool:
    """Whether a typical user has over 2% of the catalogue."""
    return bool(train.matrix().nnz > 0.02 * train.n_users * train.n_items)


def settled(params: BaseModel, **defaults: float) -> BaseModel:
    """The parameters, with these values for those that are None. The record then holds them."""
    missing = {name: value for name, value in defaults.items() if getattr(params, name) is None}
    return params.model_copy(update=missing)
