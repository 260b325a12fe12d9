"""A class for each model of the catalogue, made on first use: `adapted.NGCF`."""

from functools import cache

from recarena import Model
from recarena_plugins.recbole.bridge import network_class
from recarena_plugins.recbole.catalogue import CATALOGUE
from recarena_plugins.recbole.generic import adapt


@cache
def __getattr__(name: str) -> type[Model]:
    if name not in CATALOGUE:
        raise AttributeError(name)
    entry = CATALOGUE[name]
    model = adapt(network_class(entry.family, name), entry.traits)
    model.__module__ = __name__  # so that pickle finds the class here
    return model
