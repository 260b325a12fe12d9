"""Prints the tables of docs/findings.md, from the CSV files of the published boards."""

from pathlib import Path

import pandas as pd
from scipy.stats import kendalltau

PUBLISHED = Path(__file__).resolve().parent.parent / "results/published"
METRIC = "ndcg@10"
# The board and the candidate set of each protocol that is compared with the arena's own.
OTHER_PROTOCOLS = {
    "100 sampled negatives": ("arena", "uniform100"),
    "A cut in time": ("arena_time", "full"),
    "Ties in file order": ("arena_file_order", "full"),
}


def tables_by_dataset(board: str, candidates: str) -> dict[str, pd.DataFrame]:
    """Each dataset's rows that have a figure, by model, with the best first."""
    tables = {}
    for path in sorted((PUBLISHED / board).glob("*/leaderboard.csv")):
        rows = pd.read_csv(path, index_col="model")
        tables[path.parent.name] = rows[(rows.candidates == candidates) & (rows.status == "ok")]
    return tables


def winners() -> pd.DataFrame:
    records = []
    for dataset, table in tables_by_dataset("arena", "full").items():
        best, others = table.iloc[0], table.iloc[1:]
        level = [f"`{model}`" for model in others.index if others.ties_best[model]]
        record = {
            "Dataset": f"`{dataset}`",
            "Best model": f"`{best.name}`",
            "NDCG@10": f"{best[METRIC]:.4f}",
            "One fit": f"{best.fit_seconds:.2g} s",
            "Cannot be told from it": ", ".join(level),
        }
        records.append(record)
    return pd.DataFrame(records)


def agreement(figures: pd.Series, others: pd.Series) -> str:
    """Kendall's tau over the models that both have, and their winners if those differ."""
    figures, others = figures.align(others, join="inner")
    tau = f"{kendalltau(figures, others).statistic:.2f}"
    before, after = figures.idxmax(), others.idxmax()
    return tau if before == after else f"{tau}, `{before}` → `{after}`"


def agreements() -> pd.DataFrame:
    arena = tables_by_dataset("arena", "full")
    table = pd.DataFrame("", index=list(arena), columns=list(OTHER_PROTOCOLS))
    for protocol, (board, candidates) in OTHER_PROTOCOLS.items():
        for dataset, other in tables_by_dataset(board, candidates).items():
            table.loc[dataset, protocol] = agreement(arena[dataset][METRIC], other[METRIC])
    return table.rename(index="`{}`".format).reset_index(names="Dataset")


if __name__ == "__main__":
    for table in (winners(), agreements()):
        print(table.to_markdown(index=False, disable_numparse=True), end="\n\n")
