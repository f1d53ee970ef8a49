"""statsmodels' fit of one model, linear functions of its parameters, and the tests made of them."""
