"""Jobs, the order in which they run, and the workers that run them."""
