"""Plots, drawn with matplotlib. Nothing imports this package until a plot is asked for."""
