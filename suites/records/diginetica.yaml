name: diginetica
description: The cheap next-item models on Diginetica's ready-made test cases, with nothing masked. Their settings were chosen on validation sessions.
dataset: diginetica
candidates: [full]
metrics: [hr@20, mrr@20]
refit: true
models:
  - model: transitions
    params: {pair_fading: 1, discount: 0.3, backward: 0.6, evening: 0.7}
  - model: slist
    params: {similarity: 1, l2: 20, l2_per_row: 5, discount: 0.3, onward: 2, repeat: 3}
  - model: sknn
    params: {neighbours: 500, backward: 0.8, rarity: 0.6}
  - pop
