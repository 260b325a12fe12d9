name: toys
description: The cheap next-item models on Amazon Toys, with tied times in file order, as in the papers. Their settings were chosen on validation rows.
dataset: amazon-toys
split: {method: leave_one_out, ties: file}
candidates: [full]
metrics: [hr@10, ndcg@10]
models:
  - model: transitions
    params: {damping: 0, evening: 0.5, onward: 2, borrowing: 2}
  - model: slist
    params: {fading: 0.7, similarity: 0.01, l2: 80}
  - pop
