"""The base of every RecBole model: it builds the network from our parameters."""

from typing import Any, ClassVar

from torch import nn

from recarena import Train
from recarena.nn import NeuralModel
from recarena_plugins.recbole.bridge import Config, Data, shipped_settings
from recarena_plugins.recbole.graphs import with_fast_graph


class RecBoleNetwork(NeuralModel):
    """One of RecBole's networks, trained by our loop. Its ids are our indices plus 1."""

    recbole: ClassVar[Any]  # the network's class

    def settings(self) -> dict[str, Any]:
        """RecBole's config keys, where they differ from its shipped values."""
        settings: dict[str, Any] = self.params.model_dump()
        return settings

    def build(self, train: Train) -> nn.Module:
        settings = shipped_settings(self.recbole.__name__) | self.settings()
        self.data = Data(train, settings.get("MAX_ITEM_LIST_LENGTH"))
        settings["device"] = self.device
        settings["train_batch_size"] = self.batch_size
        settings["seed"] = self.context.seed
        config = Config(**settings)
        network: nn.Module = with_fast_graph(self.recbole)(config, self.data)
        return network
