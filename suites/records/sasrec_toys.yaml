name: sasrec_toys
description: The untuned SASRec on Amazon Toys, trained until it converges, with tied times in file order.
dataset: amazon-toys
split: {method: leave_one_out, ties: file}
candidates: [full]
seeds: 3
models: [sasrec, pop]
