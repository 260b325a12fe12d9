"""Text as vectors. Each set of texts is encoded once, into the user's cache folder."""

from collections.abc import Sequence

import numpy as np
import platformdirs
from filelock import FileLock

from recarena.api.arrays import Array
from recarena.errors import CannotRun
from recarena.store.cache import Cache
from recarena.store.fingerprints import keys

LSA = "lsa"  # the encoder that needs no download
_LSA_WIDTH = 128


def encode_text(texts: Sequence[str], encoder: str) -> Array:
    """Turn texts into vectors, or take them from the cache.

    Args:
        texts: N texts. An empty one gets a vector of zeros.
        encoder: `lsa` for TF-IDF of these very texts, reduced by a truncated SVD. Anything else
            is the name or the folder of a sentence-transformers model.

    Returns:
        Read-only vectors of length 1, float32 [N, width].

    Raises:
        CannotRun: A pretrained encoder, or the extra that runs it, cannot be loaded.
    """
    cache = Cache(platformdirs.user_cache_path("recarena") / "text")
    key = keys.text_vectors(encoder, texts)
    cache.folder.mkdir(parents=True, exist_ok=True)
    with FileLock(cache.folder / f"{key}.lock"):  # so that two workers do not both encode
        if not cache.has(key, "arrays"):
            cache.share({key: _vectors(texts, encoder)})
    vectors: Array = cache.shared(key)
    return vectors


def _vectors(texts: Sequence[str], encoder: str) -> Array:
    distinct, places = np.unique(np.array(texts, object), return_inverse=True)
    vectors = _lsa(list(distinct)) if encoder == LSA else _pretrained(list(distinct), encoder)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return np.asarray((vectors / lengths * (distinct != "")[:, None])[places], np.float32)


def _lsa(texts: list[str]) -> Array:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.utils.extmath import randomized_svd

    weights = TfidfVectorizer(token_pattern=r"\w+", sublinear_tf=True).fit_transform(texts)
    left, scales, _ = randomized_svd(weights, min(_LSA_WIDTH, *weights.shape), random_state=0)
    return np.asarray(left * scales)


def _pretrained(texts: list[str], encoder: str) -> Array:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise CannotRun(
            "`text_encoder` needs the extra `text`: install RecArena with `[text]`"
        ) from None
    try:
        model = SentenceTransformer(encoder, device="cpu")
    except (OSError, ValueError) as error:
        raise CannotRun(f"the text encoder {encoder!r} cannot be loaded: {error}") from None
    return np.asarray(model.encode(texts))
