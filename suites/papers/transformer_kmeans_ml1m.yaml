name: transformer_kmeans_ml1m
description: The transformer and KMeans paper's ranking protocol and rivals, on MovieLens-1M.
dataset: ml-1m
candidates: [uniform100]
metrics: [hr@5, hr@10, ndcg@5, ndcg@10, coverage@10, diversity@10]
tuning: {trials: 2, seconds: 600}
models:
  - {model: transformer_kmeans, params: {shortlist: all}, rerank: kmeans}
  - sasrec
  - gru4rec
  - caser
  - neumf
  - bpr
reported:
  source: "Enhancing Sequence Movie Recommendation System Using Deep Learning and KMeans, Table 3"
  figures:
    transformer_kmeans: {hr@5: 0.7034, hr@10: 0.7309, ndcg@5: 0.5869, ndcg@10: 0.6238}
    sasrec: {hr@5: 0.5743, hr@10: 0.6861, ndcg@5: 0.4428, ndcg@10: 0.4791}
    gru4rec: {hr@5: 0.5823, hr@10: 0.6866, ndcg@5: 0.4487, ndcg@10: 0.4826}
    caser: {hr@5: 0.5889, hr@10: 0.7003, ndcg@5: 0.4463, ndcg@10: 0.4825}
    neumf: {hr@5: 0.6752, hr@10: 0.5808, ndcg@5: 0.2323, ndcg@10: 0.2442}
    bpr: {hr@5: 0.4780, hr@10: 0.5927, ndcg@5: 0.1927, ndcg@10: 0.1770}
