"""From a model's scores to lists, from lists to each user's results, and on to statistics."""
