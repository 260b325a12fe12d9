"""`make bench`. The targets are in docs/performance.md. MovieLens-1M is downloaded if it is not at hand."""

import itertools
from functools import cache

import pytest

from recarena.protocol.experiment import Arena
from recarena.registry import Registry
from recarena.suite.schema import Suite


@pytest.fixture(params=["ml-100k", "ml-1m"])
def dataset(request):
    return request.param


@cache
def _arena(dataset, task):
    candidates = {"candidates": ["uniform100", "full"]} if task == "ranking" else {}
    return Arena.of(Suite(dataset=dataset, task=task, models=["any"], **candidates), Registry())


@pytest.fixture
def arena_of(dataset):
    return lambda task="ranking": _arena(dataset, task)


@pytest.fixture
def new_folder(tmp_path):
    numbers = itertools.count()
    return lambda: tmp_path / str(next(numbers))
