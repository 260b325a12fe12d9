name: yelp
description: The cheap next-item models on Yelp, with repeats kept and seen items masked, as in the papers. Their settings were chosen on validation rows.
dataset: yelp
split: {method: leave_one_out, ties: file}
exclude_seen: true
candidates: [full]
metrics: [hr@10, ndcg@10]
models:
  - model: slist
    params: {pair_fading: 0.2, fading: 0.4, damping: 0, similarity: 1, l2: 100, borrowing: 3}
  - model: transitions
    params: {pair_fading: 0.3, fading: 0.5, damping: 0, backward: 0.7, evening: 0.3, onward: 0, borrowing: 2}
  - pop
