"""Against figures that were measured or published elsewhere. These need BENCH_DATA."""

import numpy as np
import pytest
from helpers import experiment, figures, fitted, identity, listed, needs_data

from recarena.data.dataset import TEST, VALID


@needs_data("ml-1m")
def test_ml1m_in_file_order_matches_an_independent_implementation():
    data = experiment("ml-1m", split={"ties": "file"}, candidates=["uniform100", "full"])
    sums = [
        sum(int(row[1]) for row in listed(data.dataset, data.folds[0].parts == part))
        for part in (TEST, VALID)
    ]
    assert sums == [12_672_928, 12_657_746]
    for model, expected in (
        (fitted("pop", data), [0.455, 0.251, 0.037, 0.018]),
        (fitted("ease", data, l2=1000), [0.723, 0.447, 0.107, 0.053]),
    ):
        measured = [
            figures(model, data, "hr@10", "ndcg@10", candidates=name)
            for name in ("uniform100", "full")
        ]
        assert np.ravel(measured) == pytest.approx(expected, abs=0.01)


@needs_data("amazon-beauty")
def test_popularity_on_beauty():
    data = experiment("amazon-beauty", split={"ties": "file"}, candidates="uniform99")
    assert (len(data.dataset.user_ids), len(data.dataset.item_ids)) == (22_363, 12_101)
    assert figures(fitted("pop", data), data, "hr@10", "ndcg@10") == pytest.approx(
        [0.287, 0.150], abs=0.01
    )


@needs_data("ml-100k")
def test_both_copies_of_ml100k_give_one_split(tmp_path, monkeypatch):
    from_grouplens = experiment("ml-100k", candidates="uniform100")
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    bundled = experiment("ml-100k", candidates="uniform100")
    for part in ("data", "split", "candidates"):
        assert identity(bundled)[part] == identity(from_grouplens)[part]


@needs_data("ml-latest-small")
def test_latest_small_has_half_stars_and_tags():
    data = experiment("ml-latest-small", task="rating")
    assert len(data.dataset.rows) == 100_836
    assert data.dataset.rows.ratings.min() == 0.5
    assert "atmospheric" in data.folds[0].tuning.known.item_features["tags"].labels
