"""The bundled data sets. docs/examples.md credits their sources."""

# Each one's CSV file is in this folder. The formula is what the command line runs on it.
FORMULAS = {
    "phosphorus": "Y ~ X1 + X2",
    "whiteside": "Gas ~ C(Insul) * Temp",
    "penguins": "body_mass_g ~ C(species) * flipper_length_mm",
    "warpbreaks": "breaks ~ wool * tension",
}
