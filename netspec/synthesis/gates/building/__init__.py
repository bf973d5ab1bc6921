"""Building formulas, sums and wide gates from gates that fit the limits."""
