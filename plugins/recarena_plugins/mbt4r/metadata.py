"""The item-side fields of MBT4R, as fixed vectors."""

from recarena import TEXT_VECTOR, Array, Context, Feature, Train, encode_text
from recarena_plugins.inputs import dense_attributes


def item_fields(train: Train, context: Context, text_encoder: str) -> list[Array]:
    """An [n_items, width] array for each field.

    With an encoder of its own, the model encodes genres, tags and titles apart, as its paper does.
    Without one it reads genres, and the suite's vectors of item text if there are any.
    """
    features = train.item_features
    if text_encoder != "none":
        fields = features.named("genres", "tags", "title").columns.values()
        return [encode_text(_sentences(field), text_encoder) for field in fields]
    genres = features.named("genres")
    arrays = [dense_attributes(genres, context)] if len(genres) else []
    if TEXT_VECTOR in features:
        arrays.append(features[TEXT_VECTOR].values)
    return arrays


def _sentences(field: Feature) -> list[str]:
    if field.kind == "text":
        return list(field.values)
    return field.joined_labels(", ")
