"""`python neural.py NAME FOLDER TARGET`, in the environment of RecTools, RecBole and Surprise.

FOLDER holds the files of `bench split`. Each peer reports its seconds of training and its test
figure after every epoch. Scoring is off the clock.
"""

import json
import sys
from itertools import islice
from time import perf_counter

import numpy as np
import pandas as pd


class Split:
    def __init__(self, folder):
        self.folder = folder
        self.train, self.valid, self.test = (
            pd.read_csv(f"{folder}/{part}.csv") for part in ("train", "valid", "test")
        )

    def candidates(self):
        """[users, 101], the target first."""
        negatives = pd.read_csv(f"{self.folder}/uniform100.csv").groupby("user")["item"].agg(list)
        return np.column_stack([self.test["item"], np.stack(negatives[self.test["user"]])])


def ndcg_at_10(scores):
    ranks = (scores[:, 1:] > scores[:, :1]).sum(1)
    return float(((ranks < 10) / np.log2(ranks + 2)).mean())


def rectools_sasrec(split, report):
    import torch
    from pytorch_lightning import Callback, Trainer
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    moments = pd.to_datetime(np.arange(len(split.train)), unit="s")  # keeps our order of ties
    rows = pd.DataFrame(
        {
            "user_id": split.train["user"],
            "item_id": split.train["item"],
            "weight": 1,
            "datetime": moments,
        }
    )
    histories = (
        pd.concat([split.train, split.valid]).groupby("user")["item"].agg(list)[split.test["user"]]
    )
    candidates = split.candidates()

    class Watch(Callback):
        seconds = 0.0

        def on_train_epoch_start(self, trainer, module):
            self.started = perf_counter()

        @torch.no_grad()
        def on_train_epoch_end(self, trainer, module):
            self.seconds += perf_counter() - self.started
            ids, network = (
                pd.Index(model.data_preparator.item_id_map.external_ids),
                module.torch_model.eval(),
            )
            sessions = np.stack(
                [
                    np.pad(ids.get_indexer(h[-50:]).clip(0), (max(50 - len(h), 0), 0))
                    for h in histories
                ]
            )
            table = network.item_model.get_all_embeddings()
            items = torch.tensor(ids.get_indexer(candidates.ravel())).view(candidates.shape)
            states = torch.cat(
                [
                    network.encode_sessions({"x": x}, table)[:, -1]
                    for x in torch.tensor(sessions).split(256)
                ]
            )
            scores = (table[items] @ states[:, :, None])[..., 0].masked_fill(items < 0, -torch.inf)
            network.train()
            trainer.should_stop = report(self.seconds, ndcg_at_10(scores.numpy()))

    def trainer():
        off = dict.fromkeys(
            ["enable_progress_bar", "enable_model_summary", "enable_checkpointing", "logger"], False
        )
        return Trainer(max_epochs=20, callbacks=[Watch()], accelerator="cpu", **off)

    torch.manual_seed(1)
    shape = {"session_max_len": 50, "n_factors": 64, "n_blocks": 2, "dropout_rate": 0.1}
    model = SASRecModel(**shape, loss="softmax", batch_size=32, lr=0.005, get_trainer_func=trainer)
    model.fit(Dataset.construct(rows))


def _recbole(name, split):
    """RecBole's own pipeline and defaults. Row numbers as times give it our leave-one-out."""
    from pathlib import Path

    from recbole.config import Config
    from recbole.data import create_dataset, data_preparation
    from recbole.utils import get_model, get_trainer, init_seed

    rows = pd.concat([split.train, split.valid, split.test])[["user", "item"]].assign(
        time=lambda t: np.arange(len(t))
    )
    (home := Path(split.folder, "rows")).mkdir(exist_ok=True)
    rows.to_csv(
        home / "rows.inter",
        sep="\t",
        index=False,
        header=["user_id:token", "item_id:token", "timestamp:float"],
    )
    settings = {
        "data_path": split.folder,
        "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
        "eval_args": {
            "split": {"LS": "valid_and_test"},
            "order": "TO",
            "group_by": "user",
            "mode": "full",
        },
    }
    if name in ("SASRec", "NARM", "BERT4Rec"):  # RecBole refuses negatives beside a softmax
        settings["train_neg_sample_args"] = None
    config = Config(name, "rows", config_dict=settings)
    init_seed(config["seed"], config["reproducibility"])
    batches = data_preparation(config, dataset := create_dataset(config))[0]
    model = get_model(name)(config, batches._dataset)
    return get_trainer(config["MODEL_TYPE"], name)(config, model), dataset, batches


def _recbole_sequential(name, split, report):
    """One epoch's time, scaled up from a few batches after the first."""
    trainer, _, batches = _recbole(name, split)
    stream = iter(batches)
    trainer._train_epoch([next(stream)], 0)
    started = perf_counter()
    trainer._train_epoch(list(islice(stream, 4)), 0)
    report((perf_counter() - started) / 4 * len(batches), None)


def recbole_sasrec(split, report):
    _recbole_sequential("SASRec", split, report)


def recbole_narm(split, report):
    _recbole_sequential("NARM", split, report)


def recbole_bert4rec(split, report):
    _recbole_sequential("BERT4Rec", split, report)


def _recbole_scores(model, users, items):
    """Ids [users] and [users, candidates] -> the candidates' scores."""
    try:
        return model.full_sort_predict({"user_id": users}).view(len(users), -1).gather(1, items)
    except NotImplementedError:
        pairs = {"user_id": users.repeat_interleave(items.shape[1]), "item_id": items.ravel()}
        return model.predict(pairs).view(items.shape)


def _recbole_general(name, split, report):
    import torch

    trainer, dataset, batches = _recbole(name, split)
    candidates, seconds = split.candidates(), 0.0
    users = torch.tensor(dataset.token2id("user_id", split.test["user"].astype(str).tolist()))
    items = torch.tensor(dataset.token2id("item_id", candidates.ravel().astype(str).tolist()))
    for epoch in range(trainer.epochs):
        started = perf_counter()
        trainer._train_epoch(batches, epoch)
        seconds += perf_counter() - started
        with torch.no_grad():
            scores = _recbole_scores(trainer.model.eval(), users, items.view(candidates.shape))
        if report(seconds, ndcg_at_10(scores.numpy())):
            break


def recbole_bpr(split, report):
    _recbole_general("BPR", split, report)


def recbole_neumf(split, report):
    _recbole_general("NeuMF", split, report)


def recbole_multivae(split, report):
    _recbole_general("MultiVAE", split, report)


def recbole_lightgcn(split, report):
    from scipy.sparse import dok_matrix

    if not hasattr(dok_matrix, "_update"):  # RecBole calls it, and SciPy has removed it
        dok_matrix._update = lambda matrix, cells: matrix._dict.update(cells)
    _recbole_general("LightGCN", split, report)


def surprise_svd(split, report):
    from surprise import SVD, Dataset, Reader, accuracy

    columns = ["user", "item", "rating"]
    rows = Dataset.load_from_df(
        pd.concat([split.train, split.valid])[columns], Reader()
    ).build_full_trainset()
    started = perf_counter()
    model = SVD(random_state=0).fit(rows)
    seconds = perf_counter() - started
    report(
        seconds,
        accuracy.rmse(model.test(list(split.test[columns].itertuples(index=False))), verbose=False),
    )


def main(name, folder, target):
    figures = []

    def report(seconds, figure):
        """Whether to stop: at the target, or as RecBole does, 10 epochs past the best."""
        print(json.dumps({"seconds": seconds, "figure": figure}), flush=True)
        figures.append(figure)
        return (
            figure is None or figure >= float(target) or len(figures) - 1 - np.argmax(figures) >= 10
        )

    del sys.argv[1:]  # RecBole reads it
    globals()[name](Split(folder), report)


if __name__ == "__main__":
    main(*sys.argv[1:])
