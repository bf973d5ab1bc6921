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
WORD_BITS = 256
PRODUCT_PAIRS = 128 * 128  # of the bits of two words that are multiplied: each pair takes three gates
TRACE_STEPS = 100_000
UNITS = 20_000_000
WEIGHTS = 200_000_000  # stored weights in one network
TRUTH_INPUTS = 20  # of logic that gets a table of every row. Larger logic is proved equal to its source
TRUTH_VALUES = 1 << 26  # the rows of that table times its outputs
TRUTH_OUTPUTS = 10_000
EQUIVALENCE_STEPS = 30_000  # of that proof, in a compile. A step takes about a millisecond
LOGIC_NODES = 200_000  # covers and instances of a BLIF file, with its hierarchy flattened
LOGIC_SYMBOLS = 50_000_000  # characters of its text, and of its cubes when flattened


def check_logic(nodes: int, symbols: int, place: Place) -> None:
    for count, most, what in ((nodes, LOGIC_NODES, "nodes"), (symbols, LOGIC_SYMBOLS, "characters")):
        if count > most:
            message = f"this circuit has {count:,} {what}, and the limit is {most:,}"
            raise NetspecError(message, place, "split the outputs between files")


def has_truth_table(inputs: int, outputs: int) -> bool:
    return inputs <= TRUTH_INPUTS and outputs <= min(TRUTH_OUTPUTS, TRUTH_VALUES >> inputs)


# Unless the user gives another limit:
PROOF_SECONDS = 60  # for each claim
RADIUS_SECONDS = 10  # for each row


def check_truth_table(inputs: int, outputs: int, user: str, advice: str, place: Place | None = None) -> None:
    """`user` is what needs a row for every combination of the inputs."""
    if inputs > TRUTH_INPUTS:
        message = f"there are {inputs:,} bit inputs, and the limit for {user} is {TRUTH_INPUTS}"
        raise NetspecError(message, place, advice)
    if outputs > (most := min(TRUTH_OUTPUTS, TRUTH_VALUES >> inputs)):
        message = f"there are {outputs:,} outputs, and with {inputs} inputs the limit for {user} is {most:,}"
        raise NetspecError(message, place, advice)
