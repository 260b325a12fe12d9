"""The built-in datasets."""

from recarena import DatasetSpec


def _grouplens(name: str, file: str, summary: str, url_md5: str | None, **more: str) -> DatasetSpec:
    url = f"https://files.grouplens.org/datasets/movielens/{name}.zip"
    return DatasetSpec(
        name, file, summary, url, url_md5, more.get("file_md5"), bundled=more.get("bundled")
    )


DATASETS = [
    _grouplens(
        "ml-100k",
        "u.data",
        "MovieLens: 100,000 ratings, demographics and genres; works offline",
        "0e33842e24a9c977be4e0107933c0723",
        file_md5="6e47046882bad158b0efbb84cd5cb987",
        bundled="recbole/dataset_example/ml-100k/ml-100k.inter",
    ),
    _grouplens(
        "ml-1m",
        "ratings.dat",
        "MovieLens: 1 million ratings, demographics and genres",
        "c4d9eecfca2ab87c1945afe126590906",
        file_md5="a89aa3591bc97d6d4e0c89459ff39362",
    ),
    # GroupLens replaces this archive from time to time, so only the 2018 edition's ratings are pinned.
    _grouplens(
        "ml-latest-small",
        "ratings.csv",
        "MovieLens: 100,836 ratings in half stars, genres and tags",
        None,
        file_md5="325a6f09399d1c45671f187505e1a100",
    ),
    _grouplens(
        "ml-20m",
        "ratings.csv",
        "MovieLens: 20 million ratings, genres and tags",
        "cd245b17a1ae2cc31bb14903e1204af3",
    ),
    _grouplens(
        "ml-25m",
        "ratings.csv",
        "MovieLens: 25 million ratings, genres and tags",
        "6b51fb2759a8657d3bfcbfc42b592ada",
    ),
    _grouplens(
        "ml-32m",
        "ratings.csv",
        "MovieLens: 32 million ratings, genres and tags",
        "d472be332d4daa821edc399621853b57",
    ),
    DatasetSpec(
        "amazon-beauty",
        "Beauty.txt",
        "Amazon Beauty reviews, 5-core, as prepared for S3-Rec: order only",
        url="https://raw.githubusercontent.com/RUCAIBox/CIKM2020-S3Rec/master/data/Beauty.txt",
        url_md5="cb03635343187f36526ed4ba48102b53",
        file_md5="cb03635343187f36526ed4ba48102b53",
        layout="sequences",
    ),
]
