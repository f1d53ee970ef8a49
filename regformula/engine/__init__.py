"""Rows are reduced once to a small mergeable summary, and each model's rank is decided from it."""
