"""`make bench`, whose targets are in docs/performance.md. A missing dataset is downloaded."""

import itertools
from functools import cache

import pytest
from helpers import experiment


@pytest.fixture(params=["ml-100k", "ml-1m", "amazon-toys", "gowalla", "diginetica"])
def dataset(request):
    return request.param


@cache
def _experiment(dataset, task):
    candidates = ["uniform100", "full"] if task == "ranking" else ["rated"]
    return experiment(dataset, task=task, candidates=candidates)


@pytest.fixture
def experiment_for(dataset):
    """The dataset, split for a task."""

    def split_for(task):
        if task == "rating" and not _experiment(dataset, "ranking").dataset.has_ratings:
            pytest.skip(f"{dataset} has no ratings")
        return _experiment(dataset, task)

    return split_for


@pytest.fixture
def new_folder(tmp_path):
    """Gives another empty results folder at each call, so that no round finds a cache."""
    numbers = itertools.count()
    return lambda: tmp_path / str(next(numbers))
