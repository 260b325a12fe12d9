name: ml1m_full
description: A large SASRec and a large HSTU beside the default SASRec, under full ranking on MovieLens-1M with tied times in hashed order. The large ones were set by hand, on validation rows in file order.
dataset: ml-1m
split: {method: leave_one_out, ties: hash}
candidates: [full]
metrics: [hr@10, ndcg@10]
models:
  - model: sasrec
    name: sasrec large
    params: {epochs: 20, hidden_size: 128, n_layers: 3, max_length: 100, batch_size: 3200, softmax_size: all,
             learning_rate: 0.01, weight_decay: 0.1, dropout: 0.2}
  - model: hstu
    name: hstu large
    params: {epochs: 10, hidden_size: 128, head_size: 64, n_layers: 3, max_length: 64, batch_size: 3200, softmax_size: all,
             temperature: 0.05, learning_rate: 0.005, layer_rate: 1.5, weight_decay: 0.15, dropout: 0.2}
  - sasrec
