name: arena
description: Next-item ranking of all items on films, products, music and places. Every model has the same core-seconds of tuning on each dataset.
datasets:
  - ml-100k
  - ml-1m
  - {name: movietweetings-100k, filters: {min_user_rows: 5, min_rating: 1}}
  - amazon-beauty
  - amazon-toys
  - amazon-digital-music
  - yelp
  - foursquare-nyc
split: {method: leave_one_out, ties: hash}
candidates: [full, uniform100]
metrics: [hr@10, ndcg@10, tail_share@10]
groups: [popularity]
seeds: 3
tuning: {seconds: 80, trials: 16}
models:
  - sasrec
  - bsarec
  - gru4rec
  - transformer_kmeans
  - mbt4r
  - cfn
  - bpr
  - slist
  - transitions
  - sknn
  - sparse_ease
  - itemknn
  - rp3beta
  - gfcf
  - ials
  - buy_again
  - recent_pop
  - pop
