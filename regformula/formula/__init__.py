"""Formulas: their syntax, the functions they may call, the coding of terms and each term's role."""
