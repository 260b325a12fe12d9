name: arena_file_order
description: Eight of the arena's models on two datasets whose times are days, with rows of one day left in the order of the file.
datasets: [amazon-beauty, amazon-toys]
split: {method: leave_one_out, ties: file}
candidates: [full]
metrics: [hr@10, ndcg@10, tail_share@10]
tuning: {seconds: 80, trials: 16}
models: [sasrec, slist, transitions, sknn, sparse_ease, itemknn, recent_pop, pop]
