"""Netlists that are made from the rows of a truth table."""
