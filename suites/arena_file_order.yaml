name: arena_file_order
description: Some of the arena's datasets and models, with a user's rows of equal time left in the order of the file.
datasets: [ml-1m, amazon-beauty, amazon-toys]
split: {method: leave_one_out, ties: file}
candidates: [full]
metrics: [hr@10, ndcg@10, tail_share@10]
tuning: {seconds: 80, trials: 16}
models: [sasrec, slist, transitions, sknn, sparse_ease, itemknn, recent_pop, pop]
