"""`adapt`, which makes a RecArena model of any RecBole model class."""

from abc import ABCMeta
from typing import Any, cast

from recbole.utils import ModelType

from recarena import Model
from recarena_plugins.recbole.bridge import shipped_settings
from recarena_plugins.recbole.catalogue import Traits
from recarena_plugins.recbole.closed_form import ClosedForm
from recarena_plugins.recbole.general import Alternating, ContextAware, General, UserWise
from recarena_plugins.recbole.parameters import params_class
from recarena_plugins.recbole.profiles import reads_profiles
from recarena_plugins.recbole.repairs import repaired
from recarena_plugins.recbole.sampled import Sampled
from recarena_plugins.recbole.sequential import Sequential

_BY_TRAINING: dict[str, type[Model]] = {
    "users": UserWise,
    "alternating": Alternating,
    "sampled": Sampled,
    "closed_form": ClosedForm,
}
_BY_FAMILY: dict[Any, type[Model]] = {
    ModelType.SEQUENTIAL: Sequential,
    ModelType.CONTEXT: ContextAware,
}
_PENALTIES = ("lambda1", "lambda2", "reg_weight", "l1_ratio")


def adapt(network: Any, traits: Traits | None = None, **defaults: Any) -> type[Model]:
    """Make a RecArena model of a RecBole model class.

    Args:
        network: A general, sequential or context-aware class.
        traits: How it differs from the usual network of its family.
        **defaults: Its config keys, with their defaults. They become the model's parameters,
            beside those that RecBole ships for a class of the same name.

    Returns:
        A model class with the network's name.
    """
    traits = traits or Traits()
    base = _BY_TRAINING.get(traits.training) or _BY_FAMILY.get(network.type, General)
    settings = shipped_settings(network.__name__) | traits.settings | defaults
    members = {
        "recbole": repaired(network),
        "traits": traits,
        "Params": params_class(base.Params, settings, traits),
        "reads_history": issubclass(base, Sequential) or reads_profiles(network),
    }
    if base is ClosedForm:
        members["search"] = _penalty_search(settings)
    return cast(type[Model], ABCMeta(network.__name__, (base,), members))


def _penalty_search(settings: dict[str, Any]) -> dict[str, Any]:
    """A search over each penalty, from a tenth of its default to ten times as much."""
    return {
        name: {"low": settings[name] / 10, "high": settings[name] * 10.0, "log": True}
        for name in _PENALTIES
        if name in settings
    }
