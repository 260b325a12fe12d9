"""Random numbers that are the same on every machine and with every library version.

NumPy's generators promise no stable streams, and boards from different machines must share a
split. So each user and item has a 64-bit key, the hash of its id, and all draws mix such keys.
"""

import hashlib
from collections.abc import Iterable

import numpy as np

from recarena.api.arrays import Array


def text_keys(texts: Iterable[str]) -> Array:
    """A random 64-bit word for each text."""
    digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<u8")


def salt(purpose: str, seed: int) -> Array:
    """A word that makes the draws for one purpose independent of all others."""
    return text_keys([f"{purpose}/{seed}"])


def mix(left: Array, right: Array) -> Array:
    """Random 64-bit words from two broadcastable arrays of keys, by the SplitMix64 finaliser."""
    return mix_words(left, right.astype(np.uint64, copy=False))


def mix_words(left: Array, right: Array) -> Array:
    """`mix` of 64-bit words. Numba can compile it for single ones."""
    word: Array = left + right * np.uint64(0x9E3779B97F4A7C15)
    word ^= word >> np.uint64(30)
    word *= np.uint64(0xBF58476D1CE4E5B9)
    word ^= word >> np.uint64(27)
    word *= np.uint64(0x94D049BB133111EB)
    word ^= word >> np.uint64(31)
    return word


def pair_keys(purpose: str, seed: int, user_keys: Array, item_keys: Array) -> Array:
    """A random word for each pair of a user's key and an item's."""
    return mix(mix(salt(purpose, seed), user_keys), item_keys)


def as_uniform(words: Array) -> Array:
    """Random words as numbers strictly between 0 and 1."""
    return np.asarray(((words >> np.uint64(12)) + 0.5) / 2.0**52)
