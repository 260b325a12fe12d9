name: transformer_kmeans_sizes
description: The paper's sweep of the latent size, on MovieLens-100K, with short training and no other tuning.
dataset: ml-100k
candidates: [uniform100]
metrics: [hr@5, hr@10, ndcg@5, ndcg@10]
models:
  - {model: transformer_kmeans, params: {epochs: 3, shortlist: all}, sweep: &sizes {hidden_size: [10, 20, 30, 40, 50]}}
  - {model: sasrec, params: {epochs: 6}, sweep: *sizes}
  - {model: gru4rec, params: {epochs: 6}, sweep: *sizes}
  - {model: caser, params: {epochs: 6}, sweep: *sizes}
  - {model: neumf, params: {epochs: 8}, sweep: *sizes}
  - {model: bpr, params: {epochs: 20}, sweep: *sizes}
