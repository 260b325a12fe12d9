name: ml100k_quick
description: A first board in minutes, offline. Few trials, short training and one seed, so not one to publish.
dataset: ml-100k
candidates: [uniform100, full]
metrics: [hr@10, ndcg@10, diversity@10]
tuning: {trials: 3, metric: ndcg@10}
models:
  - pop
  - random
  - ease
  - {model: transformer_kmeans, params: {epochs: 2}, rerank: kmeans}
  - {model: mbt4r, params: {epochs: 6}}
  - {model: sasrec, params: {epochs: 6, hidden_size: 64, n_layers: 2, max_length: 50}}
  - {model: gru4rec, params: {epochs: 6, hidden_size: 64, inner_size: 128, max_length: 50}}
  - {model: caser, params: {epochs: 6}}
  - {model: cfn, params: {epochs: 8}}
  - {model: neumf, params: {epochs: 8}}
  - {model: bpr, params: {epochs: 15}}
  - kclique
