"""Intervals from statsmodels' t_test, comparisons from anova_lm, and what is built on them."""
