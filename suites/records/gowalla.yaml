name: gowalla
description: The cheap models of item sets on Gowalla's ready-made split. Their settings were chosen on validation rows. Only BSPM draws random numbers, for its singular vectors.
dataset: gowalla
candidates: [full]
metrics: [recall@20, ndcg@20]
refit: true
seeds: 3
models:
  - model: sparse_ease
    params: {l2: 40, l2_per_user: 4}
  - model: bspm
    params: {rank: 448, low_pass: 0.2, sharpening: 2.5}
  - model: itemknn
    params: {neighbours: 500, asymmetry: 0.75}
  - pop
