"""What `bench datasets` says of a dataset, in words and pictures."""
