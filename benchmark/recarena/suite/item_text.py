"""A suite's `text_encoder`: the items' text as one vector feature, which all models share."""

from dataclasses import replace

from recarena.api.features import TEXT_VECTOR, Feature, Features
from recarena.data.dataset import Dataset
from recarena.errors import CannotRun, InputError
from recarena.store.text_vectors import encode_text


def with_text_vectors(dataset: Dataset, encoder: str) -> Dataset:
    """Users' tags stay out of the text, since they would tell of held-out rows."""
    features = dataset.item_features
    fields = features.of_kind("text").columns | features.of_kind("categorical", "multi").columns
    if not fields:
        raise InputError(f"{dataset.name} has no text of its items; give it an `items:` file")
    columns = [
        field.values.tolist() if field.kind == "text" else field.joined_labels(", ")
        for field in fields.values()
    ]
    texts = [". ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]
    try:
        vectors = Feature("vector", encode_text(texts, encoder), labels=(encoder,))
    except CannotRun as error:
        raise InputError(str(error)) from None
    features = Features(features.n_rows, {**features.columns, TEXT_VECTOR: vectors})
    note = f"The items' text ({', '.join(fields)}) is encoded once for all models, by {encoder}."
    return replace(dataset, item_features=features).noting(note)
