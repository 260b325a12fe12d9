"""A transformer over a short window, then KMeans. See docs/models/transformer_kmeans.md."""
