name: transformer_kmeans_ml100k
description: The transformer and KMeans paper's ranking protocol and rivals, on MovieLens-100K.
dataset: ml-100k
candidates: [uniform100]
metrics: [hr@5, hr@10, ndcg@5, ndcg@10, coverage@10, diversity@10]
tuning: {trials: 3, seconds: 360}
models:
  - {model: transformer_kmeans, params: {shortlist: all}, rerank: {reranker: kmeans, params: {clusters: 4}}}
  - sasrec
  - gru4rec
  - caser
  - neumf
  - bpr
reported:
  source: "Enhancing Sequence Movie Recommendation System Using Deep Learning and KMeans, Table 3"
  figures:
    transformer_kmeans: {hr@5: 0.5676, hr@10: 0.6633, ndcg@5: 0.3714, ndcg@10: 0.3783}
    sasrec: {hr@5: 0.3637, hr@10: 0.5419, ndcg@5: 0.2390, ndcg@10: 0.2965}
    gru4rec: {hr@5: 0.3701, hr@10: 0.5260, ndcg@5: 0.2325, ndcg@10: 0.2826}
    caser: {hr@5: 0.3595, hr@10: 0.5111, ndcg@5: 0.2371, ndcg@10: 0.2861}
    neumf: {hr@5: 0.5610, hr@10: 0.6925, ndcg@5: 0.2325, ndcg@10: 0.2314}
    bpr: {hr@5: 0.4507, hr@10: 0.5801, ndcg@5: 0.1656, ndcg@10: 0.1588}
