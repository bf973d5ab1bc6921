"""The prover for questions about bits and threshold units."""
