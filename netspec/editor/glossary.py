"""A sentence or two on each word of the language. The words themselves come from the grammar and the code."""

KEYWORDS = {
    "inputs": "Declares the inputs, with their types, ranges and shapes: `inputs x, y in 0..9, armed: bit`.",
    "outputs": "Declares that the network gives values, and not a class: `outputs sum, carry: bit`.",
    "class": "Gives a class its points or bitmaps, or a condition: `class A = {(1, 2)}`, `class B = x > 3`. "
    "The first class whose condition holds wins.",
    "region": "Names a condition, for later conditions to use: `region near = x < 5`.",
    "output": "Gives an output its condition or its sum: `output carry = a and b`, `output sum: uint[9] = a + b`.",
    "const": "Names a number: `const ceiling = 400 * 0.3048`.",
    "unit": "Writes one unit of the network by hand: `unit H1 = sign(x - 2)`.",
    "score": "Gives a class a score. The class with the largest score wins: `score A = 2 * x + H1`.",
    "readout": "Says how the answer is read from the output units: `readout largest(classes = (A, B))`.",
    "table": "Lists rows, in the order that a trainer meets them: `table {(0, 1) -> A}`.",
    "expect": "An answer to check after the network is built: `expect (3, 1) -> A`.",
    "assert": "A condition to prove for every allowed input: `assert x < 1 implies answer == A`.",
    "require": "A condition that is built into the network, and then proved: `require x < 1 implies answer != B`.",
    "data": 'Takes the rows from a file, whose path is relative to the spec: `data "rows.csv" label species`.',
    "network": 'Takes the network from a file, whose path is relative to the spec: `network "net.npz"`.',
    "method": "Says how to build the network: `method compact(tolerance = auto)`.",
    "label": "The column that holds the classes. By default it is the last.",
    "ignore": "The columns to leave out, by name or by number from 1.",
    "weight": "The column that says how much each row counts.",
    "delimiter": "What separates the cells: one character in quotes, `tab` or `space`.",
    "decimal": 'The decimal mark: `"."` or `","`.',
    "header": "Whether a row names the columns: `true` or `false`.",
    "in": "Gives an input its range, ends included: `x in 0..9`. In a condition it lists values: `n in {1, 2}`.",
    "not in": "Holds where the value is none of those listed: `mode not in {auto, rtl}`.",
    "or missing": "Lets an input's value be missing: `age in 0..120 or missing`.",
    "or another": "Lets a category be one that is not listed: `colour: {red, green} or another`.",
    "as": "The number that units read in place of a missing value: `age or missing as 40`.",
    "is": "Tests for a missing value: `x is missing`, `x is not missing`.",
    "missing": "A missing value.",
    "and": "Holds where both sides hold.",
    "or": "Holds where either side holds.",
    "xor": "A chain of `xor` holds where an odd number of its terms hold.",
    "not": "Holds where the condition does not.",
    "implies": "`a implies b` is `not a or b`.",
}

# The keys of YAML that are spelt differently from their keywords.
KEYS = {
    "classes": "Maps each class to its points and bitmaps, or to a condition: `A: [[0, 0], [1, 1]]`, `B: x > 3`.",
    "regions": "Maps names to conditions, for other conditions to use: `near: x < 5`.",
    "units": "Maps names to units that are written by hand: `H1: sign(x - 2)`.",
    "scores": "Maps each class to its score. The class with the largest score wins: `A: 2 * x + H1`.",
    "file": "The file that holds the rows. Its path is relative to the spec.",
}

# Names that mean something of their own in some places.
NAMES = {
    "true": "The condition that always holds.",
    "false": "The condition that never holds.",
    "otherwise": "Holds wherever no earlier class does.",
    "answer": "The class that the network gives: `answer == A`, `answer in {A, B}`.",
    "none": "No class.",
    "missing": KEYWORDS["missing"],
    "another": "A category that is not listed.",
}

TYPES = {
    "real": "Any number.",
    "int": "A whole number. Any other value gets no class.",
    "bit": "0 or 1. A bit is a condition too. `bit[5, 5]` is a bitmap.",
    "uint": "A word of so many bits: `uint[8]` is a whole number in 0..255. `a[0]` is its lowest bit.",
}

FUNCTIONS = {
    "abs": "The absolute value of a sum: `abs(x - y)`.",
    "min": "The least of two or more sums: `min(x, y)`.",
    "max": "The greatest of two or more sums: `max(x, 0)`.",
    "popcount": "The number of bits that are set in some words, bits or arrays of bits: `popcount(a) >= 3`.",
    "polygon": "An outline and any holes, edges included: `polygon(x, y) {(0, 0), (4, 0), (0, 4)}`.",
    "hull": "The convex hull of some points, surface included: `hull(x, y) {(0, 0), (4, 0), (0, 4)}`.",
    "sign": "A unit whose value is +1 if its sum is at least 0, and otherwise -1.",
    "step": "A unit whose value is 1 if its sum is at least 0, and otherwise 0.",
    "identity": "A unit whose value is its sum.",
    "relu": "A unit whose value is its sum, or 0 if that is negative.",
    "tanh": "A unit whose value is the hyperbolic tangent of its sum.",
    "qrelu": "A unit whose value is its sum, rounded down and limited to 0..127.",
}

METHODS = {
    "auto": "A small network that does well on new rows. It takes text and missing values.",
    "voronoi": "Gives every input the class of the nearest point of the spec.",
    "hulls": "Gets every point right, with few planes and convex cells.",
    "compact": "Gets every row right, with few weights.",
    "prototypes": "Gives every input the class whose mean is nearest.",
    "perceptron": "Trains one layer to get every row right, or shows why no single layer can.",
    "regions": "Builds a network that follows the stated conditions, polygons or map exactly.",
    "gates": "Builds a Boolean function from few threshold gates, and gets every specified row right.",
    "backprop": "Hidden layers, trained by backpropagation.",
    "linear": "One linear layer, fitted by least squares or by the delta rule.",
    "piecewise": "Few flat pieces on one or two inputs, which miss no row by more than `max_error`.",
}

# An option has one meaning in all the methods that take it.
OPTIONS = {
    "activation": "The activation of the hidden units.",
    "balance": "Whether every class counts the same, however rare it is.",
    "batch": "The most rows in one step.",
    "bias": "The bias that training starts from.",
    "decay": "Each step shrinks the weights by `rate` times this.",
    "diagnose": "Whether to decide separability after a failure, however long that takes.",
    "effort": "Scales the work that is spent on the search.",
    "epochs": "The most passes over the rows.",
    "form": "`layers` is planes, ANDs and ORs. `winner` is one linear layer, whose largest unit wins.",
    "gaps": "Whether any column may have a missing value, and not only those that had some in training.",
    "hidden": "The number of hidden units. A list in round brackets gives several layers.",
    "independent": "Whether each class has a unit that is trained on its own.",
    "learn_bias": "Whether the bias is learned too.",
    "margin": "Update whenever the net input, times the target's sign, is at most this.",
    "max_depth": "The most gates on any path from an input to an output.",
    "max_fanin": "The most signals that one gate may read.",
    "max_weight": "The largest size of a gate's weight. The threshold does not count.",
    "max_bytes": "The most flash that the exported C may take. It asks for an integer network.",
    "max_cycles": "The most cycles that the exported C may take. It asks for an integer network.",
    "max_error": "The most by which any row may be missed.",
    "max_units": "The most units that the network may have.",
    "noise": "Random noise on each input during training, as a share of its spread.",
    "rate": "The learning rate.",
    "reject": "Gives no class to inputs that are far from the data, and to about this share of real rows.",
    "rule": "How the weights are found: at once by least squares, or row by row by the delta rule.",
    "scale": "Whether distance is measured on standardised inputs.",
    "seed": "The seed of all random choices.",
    "shrink": "How much the network's size counts against its accuracy.",
    "shuffle": "Whether each pass takes the rows in a new order.",
    "target": "The microcontroller that `max_bytes` and `max_cycles` are for.",
    "ties": "What a unit does at a net input of 0.",
    "tolerance": "The share of rows that may be wrong. `auto` picks the size that does best on rows held aside.",
    "trace": "Whether to keep every step of the training.",
    "weights": "The weights that training starts from.",
}

READOUT_OPTIONS = {
    "classes": "The order of the classes, or their new names.",
    "label": "The column that holds the classes in a data file.",
    "type": "The numpy type in which Python hands labels back.",
    "temperature": "What scores are divided by before they become probabilities.",
}
