"""The stated limits, set well above real use. docs/limits.md explains each."""

NESTING = 100  # depth of brackets in a spec
YAML_ALIAS_NODES = 1_000_000  # values that aliases may add to a YAML spec
MAGNITUDE = 1e100  # of a number in a spec or its data: squares and sums of these stay finite
DIGITS = 400  # of a number written in a spec, counting the zeros that its exponent stands for
INPUTS = 100_000
CATEGORIES = 100  # values of a text column that becomes inputs
PLACES = 3_000  # decimal places of a saved weight: room for products of floats, within what Python prints
UNITS = 20_000_000
WEIGHTS = 200_000_000  # stored weights in one network
