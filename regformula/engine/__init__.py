"""Rows are reduced once to a small mergeable summary, and every model is solved from that."""
