"""Seeded data with structure that any sound recommender can find."""

import numpy as np
import pandas as pd

from recarena.api.tables import Tables

_TASTES = 4
_ON_TASTE = 0.85  # the share of a user's rows that follow their taste


def planted(n_users: int = 240, n_items: int = 120, length: int = 16, seed: int = 0) -> Tables:
    """Each user has one taste, which shows in every input.

    They walk round a ring of that genre's first items, which makes those popular, and rate them
    higher. Their occupation names the genre. Users and items also have a bias of their own.
    """
    rng = np.random.default_rng(seed)
    genre, place = np.arange(n_items) % _TASTES, np.arange(n_items) // _TASTES
    quality, rows = np.linspace(0.7, -0.7, n_items), []
    for user in range(n_users):
        taste, leniency = user % _TASTES, rng.normal(0, 0.6)
        ring = np.flatnonzero(genre == taste)[: length + 1]
        walk = list(np.roll(ring, rng.integers(len(ring))))
        others = list(
            rng.choice(
                np.flatnonzero(genre != taste),
                length,
                False,
                _normalised(1 / (2 + place[genre != taste])),
            )
        )
        for step in range(length):
            item = walk.pop(0) if walk and rng.random() < _ON_TASTE else others.pop()
            rating = (
                2.4 + 1.2 * (genre[item] == taste) + quality[item] + leniency + rng.normal(0, 0.3)
            )
            rows.append(
                (
                    f"u{user}",
                    f"i{item}",
                    float(np.clip(round(rating), 1, 5)),
                    10**9 + 60 * step + user,
                )
            )
    users = pd.DataFrame(
        {
            "user": [f"u{user}" for user in range(n_users)],
            "gender": rng.choice(["F", "M"], n_users),
            "age": rng.choice([20, 40], n_users),
            "occupation": [f"job{user % _TASTES}" for user in range(n_users)],
        }
    )
    items = pd.DataFrame(
        {
            "item": [f"i{item}" for item in range(n_items)],
            "title": [f"Film {item} ({1980 + item % 7})" for item in range(n_items)],
            "genres": [f"genre{number}" for number in genre],
        }
    )
    return Tables(pd.DataFrame(rows, columns=["user", "item", "rating", "time"]), users, items)


def _normalised(weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights / weights.sum())
