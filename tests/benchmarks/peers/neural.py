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
    config = Config(
        name,
        "rows",
        config_dict=settings | ({"train_neg_sample_args": None} if name == "SASRec" else {}),
    )
    init_seed(config["seed"], config["reproducibility"])
    batches = data_preparation(config, dataset := create_dataset(config))[0]
    model = get_model(name)(config, batches._dataset)
    return get_trainer(config["MODEL_TYPE"], name)(config, model), dataset, batches


def recbole_sasrec(split, report):
    """One epoch's time, scaled up from a few batches after the first."""
    trainer, _, batches = _recbole("SASRec", split)
    stream = iter(batches)
    trainer._train_epoch([next(stream)], 0)
    started = perf_counter()
    trainer._train_epoch(list(islice(stream, 4)), 0)
    report((perf_counter() - started) / 4 * len(batches), None)


def _recbole_general(name, split, report):
    import torch

    trainer, dataset, batches = _recbole(name, split)
    candidates, seconds = split.candidates(), 0.0
    users = np.repeat(
        dataset.token2id("user_id", split.test["user"].astype(str).tolist()), candidates.shape[1]
    )
    items = dataset.token2id("item_id", candidates.ravel().astype(str).tolist())
    for epoch in range(trainer.epochs):
        started = perf_counter()
        trainer._train_epoch(batches, epoch)
        seconds += perf_counter() - started
        with torch.no_grad():
            scores = trainer.model.eval().predict(
                {"user_id": torch.tensor(users), "item_id": torch.tensor(items)}
            )
        if report(seconds, ndcg_at_10(scores.numpy().reshape(candidates.shape))):
            break


def recbole_bpr(split, report):
    _recbole_general("BPR", split, report)


def recbole_neumf(split, report):
    _recbole_general("NeuMF", split, report)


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
