"""The rules for a centred column, such as x_c. No other layer reads anything into its name.

Take x = (1, 2, 3) in group A and (7, 8, 9) in group B. Centred within groups, both become
(-1, 0, 1). The slopes are unchanged, but B now seems to lie above A at the same x, when it only
lies further along the same line. So where x can be found, `raw_column` rewrites x_c in terms of
it. Where it cannot, `lost_means` notices, and whatever compares heights is withheld.
"""
