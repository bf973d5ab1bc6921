"""The stated limits, set well above real use. docs/limits.md explains each."""

from netspec.base.errors import NetspecError, Place

NESTING = 100  # depth of brackets in a spec
YAML_ALIAS_NODES = 1_000_000  # values that aliases may add to a YAML spec
MAGNITUDE = 1e100  # of a number in a spec or its data: squares and sums of these stay finite
DIGITS = 400  # of a number written in a spec, counting the zeros that its exponent stands for
INPUTS = 100_000
SPARSE_CELLS = 100_000_000  # of a LIBSVM file to compile, since its zeros are written out
CATEGORIES = 100  # values of a text column that becomes inputs
PLACES = 3_000  # decimal places of a saved weight: room for products of floats, within what Python prints
FACETS = 5_000  # of a hull in a condition
LAYERED_SITES = 5_000  # for planes found by linear programs, which grow as the square of the sites
LAYERED_WEIGHTS = 10_000_000  # of those planes, which are worked out as long integers
TRAINED_WEIGHTS = 20_000_000  # of a new backprop network: training holds several numbers for each
TRACE_STEPS = 100_000
UNITS = 20_000_000
WEIGHTS = 200_000_000  # stored weights in one network
TRUTH_INPUTS = 20  # of formulas on bits or a PLA file, whose every row is checked
TRUTH_VALUES = 1 << 26  # their rows times their outputs
TRUTH_OUTPUTS = 10_000
LOGIC_NODES = 200_000  # covers and instances of a BLIF file, with its hierarchy flattened
LOGIC_SYMBOLS = 50_000_000  # characters of its text, and of its cubes when flattened


def check_logic(nodes: int, symbols: int, place: Place) -> None:
    for count, most, what in ((nodes, LOGIC_NODES, "nodes"), (symbols, LOGIC_SYMBOLS, "characters")):
        if count > most:
            message = f"this circuit has {count:,} {what}, and the limit is {most:,}"
            raise NetspecError(message, place, "split the outputs between files")


def check_truth_table(inputs: int, outputs: int, place: Place | None = None) -> None:
    if inputs > TRUTH_INPUTS:
        message = f"there are {inputs:,} bit inputs, and the limit for checking every row is {TRUTH_INPUTS}"
        advice = "split the function, list the rows that matter in a table, or state it as classes with conditions"
        raise NetspecError(message, place, advice)
    if outputs > (most := min(TRUTH_OUTPUTS, TRUTH_VALUES >> inputs)):
        message = f"there are {outputs:,} outputs, and the limit with {inputs} inputs is {most:,}"
        raise NetspecError(message, place, "split the outputs between specs")
