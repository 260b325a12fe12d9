"""The built-in datasets. Listing them imports neither their readers nor pandas."""

from recarena_plugins.datasets.amazon import AMAZON
from recarena_plugins.datasets.movies import MOVIES
from recarena_plugins.datasets.places import PLACES
from recarena_plugins.datasets.shops import SHOPS

DATASETS = [*MOVIES, *AMAZON, *PLACES, *SHOPS]
