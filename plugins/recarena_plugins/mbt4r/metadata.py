"""The item-side fields of MBT4R, as fixed vectors."""

import hashlib
import json

import numpy as np
import platformdirs
from filelock import FileLock

from recarena import Array, CannotRun, Context, Feature, Train
from recarena_plugins.inputs import dense_attributes


def item_fields(train: Train, context: Context, text_encoder: str) -> list[Array]:
    """An [n_items, width] array for each field. Without a text encoder, genres are the only one."""
    features = train.item_features
    if text_encoder == "none":
        genres = features.named("genres")
        return [dense_attributes(genres, context)] if len(genres) else []
    fields = features.named("genres", "tags", "title").columns.values()
    return [encoded(_sentences(field), text_encoder) for field in fields]


def _sentences(field: Feature) -> list[str]:
    if field.kind == "text":
        return list(field.values)
    return field.joined_labels(", ")


def encoded(texts: list[str], encoder: str) -> Array:
    """Unit vectors [texts, width] from a pretrained encoder, cached on disk. "" gives zeros."""
    distinct, inverse = np.unique(np.array(texts, object), return_inverse=True)
    key = hashlib.sha256(json.dumps([encoder, distinct.tolist()]).encode()).hexdigest()[:24]
    file = platformdirs.user_cache_path("recarena") / "text" / f"{key}.npy"
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists():
            vectors = _encode(distinct.tolist(), encoder) * (distinct != "")[:, None]
            scratch = file.with_suffix(".partial.npy")  # so that a killed job leaves no half file
            np.save(scratch, vectors)
            scratch.replace(file)
    return np.asarray(np.load(file)[inverse], np.float32)


def _encode(texts: list[str], encoder: str) -> Array:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        reason = "`text_encoder` needs the extra `text`: pip install 'recarena[text]'"
        raise CannotRun(reason) from None
    model = SentenceTransformer(encoder, device="cpu")
    return np.asarray(model.encode(texts, normalize_embeddings=True))
