"""The statistics of each kind of model, as numbers and tables."""
