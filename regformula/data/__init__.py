"""Frames and files in, batches of complete and typed columns out."""
