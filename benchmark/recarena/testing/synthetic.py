"""Seeded data with structure that any sound recommender can find."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from recarena.api.tables import Tables

_START = 10**9  # in seconds since 1970
_TASTES = 4
_ON_TASTE = 0.85  # the share of a user's rows that follow their taste


def planted(n_users: int = 240, n_items: int = 120, length: int = 16, seed: int = 0) -> Tables:
    """A small dataset in which each user has one taste, which shows in every input.

    Users walk round a ring of their genre's first items, which makes those popular, and rate them
    higher. Their occupation names the genre. Users and items also have a bias of their own.

    Args:
        n_users: The users are `u0`, `u1` and so on. User `n` has the taste `n % 4`.
        n_items: The items are `i0`, `i1` and so on. Item `n` has the genre `n % 4`.
        length: The number of rows of each user.
        seed: The same seed gives the same tables.

    Returns:
        Ratings (`user`, `item`, `rating`, `time`), users (`gender`, `age`, `occupation`) and
        items (`title`, `genres`).
    """
    rng = np.random.default_rng(seed)
    rows = []
    for user in range(n_users):
        for step, (item, rating) in enumerate(_history(user % _TASTES, n_items, length, rng)):
            rows.append((f"u{user}", f"i{item}", rating, _START + 60 * step + user))
    ratings = pd.DataFrame(rows, columns=["user", "item", "rating", "time"])
    users = {
        "user": [f"u{user}" for user in range(n_users)],
        "gender": rng.choice(["F", "M"], n_users),
        "age": rng.choice([20, 40], n_users),
        "occupation": [f"job{user % _TASTES}" for user in range(n_users)],
    }
    items = {
        "item": [f"i{item}" for item in range(n_items)],
        "title": [f"Film {item} ({1980 + item % 7})" for item in range(n_items)],
        "genres": [f"genre{item % _TASTES}" for item in range(n_items)],
    }
    return Tables(ratings, pd.DataFrame(users), pd.DataFrame(items))


def _history(
    taste: int, n_items: int, length: int, rng: np.random.Generator
) -> Iterator[tuple[int, float]]:
    """One user's items and ratings, oldest first."""
    is_on_taste = np.arange(n_items) % _TASTES == taste
    quality = np.linspace(0.7, -0.7, n_items)
    leniency = rng.normal(0, 0.6)

    ring = np.flatnonzero(is_on_taste)[: length + 1]
    walk = list(np.roll(ring, rng.integers(len(ring))))

    off_taste = np.flatnonzero(~is_on_taste)
    weights = 1 / (2 + off_taste // _TASTES)  # each genre's first items are the likeliest
    detours = list(rng.choice(off_taste, length, replace=False, p=weights / weights.sum()))

    for _ in range(length):
        item = walk.pop(0) if walk and rng.random() < _ON_TASTE else detours.pop()
        liking = 3.6 if is_on_taste[item] else 2.4
        rating = liking + quality[item] + leniency + rng.normal(0, 0.3)
        yield item, float(np.clip(round(rating), 1, 5))
