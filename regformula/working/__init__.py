"""The hand calculation as a graph of named quantities, and the checking of answers against it."""
