"""The statistics of each family of models, as numbers and tables. Nothing here presents them."""
