"""A dataset's counts and shares, each as a name with its text."""

import numpy as np
import pandas as pd

from recarena.api.features import Features
from recarena.data.dataset import Dataset
from recarena.protocol.experiment import Experiment

FEW_ROWS = 5


def size_facts(dataset: Dataset) -> dict[str, str]:
    """How large the dataset is, and what it holds."""
    rows = dataset.rows
    n_users = len(dataset.user_ids)
    n_items = len(dataset.item_ids)
    n_pairs = len(pd.unique(dataset.pairs(rows.users, rows.items)))
    facts = {"users": f"{n_users:,}", "items": f"{n_items:,}", "rows": f"{len(rows):,}"}
    facts["sparsity"] = f"{1 - n_pairs / (n_users * n_items):.2%}"
    if dataset.has_times:
        share = tied_share(dataset)
        facts["ties in time"] = f"{share:.1%} of rows share their time with another of their user"
    facts["user features"] = _listed(dataset.user_features)
    facts["item features"] = _listed(dataset.item_features)
    if dataset.tags is not None:
        facts["tags"] = f"{len(dataset.tags):,}"
    rare_users = np.mean(np.bincount(rows.users) < FEW_ROWS)
    rare_items = np.mean(np.bincount(rows.items) < FEW_ROWS)
    facts[f"under {FEW_ROWS} rows"] = f"{rare_users:.1%} of users, {rare_items:.1%} of items"
    return facts


def tied_share(dataset: Dataset) -> float:
    """The share of rows that have the time of another row of their user."""
    rows = dataset.rows
    ties_with_next = (np.diff(rows.times) == 0) & (np.diff(rows.users) == 0)
    is_tied = np.append(ties_with_next, False) | np.append(False, ties_with_next)
    return float(is_tied.mean())


def repeat_facts(dataset: Dataset) -> dict[str, str]:
    """How often a user returns to an item. The dataset must have been read with its repeats."""
    rows = dataset.rows
    is_repeat = pd.Index(dataset.pairs(rows.users, rows.items)).duplicated()
    facts = {"repeats": f"{is_repeat.mean():.1%} of rows repeat a user and an item"}
    is_last = np.append(np.diff(rows.users) != 0, True)
    is_first = np.append(True, is_last[:-1])
    is_target = is_last & ~is_first
    if dataset.has_order and is_target.any():
        share = is_repeat[is_target].mean()
        facts["repeated targets"] = f"{share:.1%} of leave-one-out targets"
    return facts


def cold_facts(experiment: Experiment) -> dict[str, str]:
    """How much of the first fold's test is about users and items that no model has seen."""
    fold = experiment.folds[0]
    cases = fold.testing.cases
    users = np.unique(cases.users)
    cold_users = np.unique(cases.users[cases.seen.lengths == 0])
    targets = cases.targets.values
    items = np.unique(targets)
    is_cold = fold.tuning.known.item_counts == 0
    return {
        "split": experiment.protocol.split_name,
        "cold users": f"{len(cold_users) / len(users):.1%} of test users have no history",
        "cold items": (
            f"{is_cold[items].mean():.1%} of test items have no training row; "
            f"they are {is_cold[targets].mean():.1%} of the targets"
        ),
    }


def _listed(features: Features) -> str:
    names = [f"{name} ({column.kind})" for name, column in features.columns.items()]
    return ", ".join(names) or "none"
