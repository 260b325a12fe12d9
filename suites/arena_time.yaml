name: arena_time
description: The arena's datasets that have times, cut at one moment for all users. Each later row is predicted from the rows before it.
datasets:
  - ml-100k
  - ml-1m
  - {name: movietweetings-100k, filters: {min_user_rows: 5, min_rating: 1}}
  - amazon-beauty
  - amazon-toys
  - amazon-digital-music
split: {method: global_time, targets: successive, ties: hash}
candidates: [full]
metrics: [hr@10, ndcg@10, tail_share@10]
tuning: {seconds: 80, trials: 16}
models: [sasrec, gru4rec, bpr, slist, transitions, sknn, sparse_ease, itemknn, recent_pop, pop]
