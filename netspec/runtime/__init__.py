"""A circuit and rows in, answers out."""
