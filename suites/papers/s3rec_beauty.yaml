name: s3rec_beauty
description: A check of the ranking task against a well-known table, on Amazon Beauty with 99 negatives.
dataset: amazon-beauty
split: {ties: file}
candidates: [uniform99]
metrics: [hr@10, ndcg@10]
tuning: {sampler: grid}
models:
  - {model: sasrec, params: {dropout: 0.5}, search: {weight_decay: [0.3]}}
  - pop
reported:
  source: Zhou et al., S3-Rec (2020), as quoted in later work on the same file
  figures:
    sasrec: {hr@10: 0.4696, ndcg@10: 0.3156}
