"""From a network's config keys to the typed parameters that a suite may set."""

import re
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    Field,
    NonNegativeInt,
    PositiveInt,
    create_model,
    model_validator,
)

from recarena.nn import Rate, Size
from recarena_plugins.bounds import Share
from recarena_plugins.recbole.catalogue import Traits

# The types of RecBole's keys, by a pattern that fits the whole key and by the default's type.
_TYPES: list[tuple[str, type, Any]] = [
    (r".*embedding_size|hidden_size|latent_dimension", int, Size),
    (r".*(_size|_dimension|_heads|_len|_length|_epochs|_order)", int, PositiveInt),
    (r"k|kfac|k_interests|rank|low_rank|step|n_factors|n_iterations", int, PositiveInt),
    (r"block_num|expert_num|history_num_per_term", int, PositiveInt),
    (r".*(_layers|_layer_num|_steps)|split_to", int, NonNegativeInt),
    (r"steps", int, Annotated[int, Field(ge=2)]),
    (r".*dropout.*|drop_.*|corruption_ratio", float, Rate),
    (r"l1_ratio", float, Share),
    (r"noise_scale|temperature", float, Annotated[float, Field(gt=0)]),
]


class _Conditional(BaseModel):
    """Refuses to change a parameter that the other parameters have switched off."""

    only_with: ClassVar[dict[str, tuple[str, tuple[Any, ...]]]]  # as in `Traits`

    @model_validator(mode="after")
    def _refuse_idle_changes(self) -> Self:
        for name, (switch, values) in self.only_with.items():
            is_changed = getattr(self, name) != type(self).model_fields[name].default
            if is_changed and getattr(self, switch) not in values:
                wanted = " or ".join(map(str, values))
                raise ValueError(f"{name} does nothing unless {switch} is {wanted}")
        return self


def params_class(
    base: type[BaseModel], settings: dict[str, Any], traits: Traits
) -> type[BaseModel]:
    """The `Params` of an adapted model.

    Args:
        base: The family's `Params`, with those of the training loop.
        settings: Config keys and parameters of the base, with their defaults.
        traits: Says which of them are not offered, and which values the others take.
    """
    fields: dict[str, Any] = {
        name: (_annotation(name, default, base, traits), default)
        for name, default in settings.items()
        if _can_be_offered(name, default) and name not in traits.not_offered
    }
    # A class variable takes the place of an inherited field: the loop reads it, and no suite can
    # set it.
    for name in set(traits.not_offered) & set(base.model_fields):
        fields[name] = (ClassVar[Any], settings.get(name, base.model_fields[name].default))
    if "precision" in traits.not_offered:
        fields["precision"] = (ClassVar[Any], "float32")
    fields["only_with"] = (ClassVar[Any], traits.only_with)
    return create_model("Params", __base__=(base, _Conditional), **fields)


def _can_be_offered(name: str, default: Any) -> bool:
    if "path" in name:  # the network would load a pickle, and a suite may not run code
        return False
    if name == "transform" or name.isupper():  # these steer RecBole's data loader
        return False
    return isinstance(default, int | float | str | list)


def _annotation(name: str, default: Any, base: type[BaseModel], traits: Traits) -> Any:
    if name in base.model_fields:
        return base.model_fields[name].rebuild_annotation()
    if name in traits.choices:
        return Literal[traits.choices[name]]
    for pattern, kind, annotation in _TYPES:
        if type(default) is kind and re.fullmatch(pattern, name):
            return annotation
    if type(default) is int:
        return int | float  # RecBole writes some weights as whole numbers
    return type(default)
