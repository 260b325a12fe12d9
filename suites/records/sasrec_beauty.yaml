name: sasrec_beauty
description: The untuned SASRec on Amazon Beauty, trained until it converges, with tied times in file order.
dataset: amazon-beauty
split: {method: leave_one_out, ties: file}
candidates: [full]
seeds: 3
models: [sasrec, pop]
