"""A formula with its data, or with typed sums, is resolved once into a `Problem`."""
