"""netspec constructs neural networks from points, data, rules and truth tables."""
