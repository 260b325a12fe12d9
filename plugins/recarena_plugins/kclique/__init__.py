"""Recommending what users with like profiles rate highly. See docs/models/kclique.md."""
