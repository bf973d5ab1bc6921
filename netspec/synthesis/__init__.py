"""One file for each method: a Spec in, a circuit out."""
