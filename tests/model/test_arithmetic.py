"""The lowering of words, against Python's own integers."""

import random

import pytest

import netspec
from netspec.model.conditions import Bit, HalfSpace, Logic, in_order

CASES = 60
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")


def evaluated(order, bits):
    values = {}
    for node in order:
        if isinstance(node, Bit):
            values[node] = bits[node.input]
        elif isinstance(node, HalfSpace):
            total = sum(int(weight) * values[term] for term, weight in node.coefficients.items())
            values[node] = int(total + int(node.constant) >= node.strict)
        else:
            held = sum(values[term] for term in node.terms)
            options = {"and": held == len(node.terms), "or": held > 0, "xor": held % 2, "not": not held}
            values[node] = int(options[node.operator])
    return values


def random_number(rng, widths, depth):
    """The same expression in a spec and in Python."""
    name = rng.choice(list(widths))
    if not depth or rng.random() < 0.15:
        place = rng.randrange(widths[name])
        constant = str(rng.choice([0, 1, 2, 3, 7, 10, 255, rng.getrandbits(widths[name])]))
        choices = [(name, name)] * 5 + [(constant, constant), (f"{name}[{place}]", f"({name} >> {place} & 1)")]
        return rng.choice([*choices, (f"popcount({name})", f"{name}.bit_count()")])
    left, right = (random_number(rng, widths, depth - 1) for _ in range(2))
    forms = [
        *["({} + {})", "({} - {})"] * 3,
        "({} * {})",
        "max({}, {})",
        "min({}, {})",
        "abs({} - {})",
        "(-{} + 3 * {})",
    ]
    test = rng.choice(COMPARISONS)
    forms += [f"({{}} {test} {{}})", f"(({{0}} {test} {{1}}) * {{0}} + (not {{0}} {test} {{1}}) * {{1}})"]
    forms += [f"(({name} == 0) * {{}} + ({name} == 1) * {{}})", f"((1 - ({name} > 1)) * {{}} + {{}})"]
    form = rng.choice(forms)
    return form.format(left[0], right[0]), form.format(left[1], right[1])


def random_spec(rng):
    widths = {name: rng.choice([1, 2, 3, 5, 8, 13, 26, 45, 70]) for name in "abc"}
    lines = [f"inputs {name}: uint[{width}]" for name, width in widths.items()]
    inputs = dict(widths)
    outputs = []
    for name in "xyz":
        small = {word: width for word, width in widths.items() if width <= 13}
        text, python = random_number(rng, small, 2) if small and rng.random() < 0.6 else random_number(rng, widths, 1)
        if rng.random() < 0.3:
            other, test = random_number(rng, widths, 1), rng.choice(COMPARISONS)
            lines.append(f"output {name} = {text} {test} {other[0]}")
            outputs.append((name, 1, f"{python} {test} {other[1]}"))
        else:
            widths[name] = rng.choice([1, 2, 4, 9, 17, 60])
            lines.append(f"output {name}: uint[{widths[name]}] = {text}")
            outputs.append((name, widths[name], python))
    return "\n".join(lines), inputs, outputs


def test_random_expressions_have_the_values_that_python_gives():
    rng = random.Random(0)
    for _ in range(CASES):
        text, inputs, outputs = random_spec(rng)
        roots = [condition for _, condition in netspec.parse(text).rules]
        order = in_order(roots)
        for _ in range(6):
            near = rng.getrandbits(70)  # so that the words are often equal, or nearly
            values = {
                name: rng.choice([0, 1, -1, near, near, near + 1, rng.getrandbits(width)]) % 2**width
                for name, width in inputs.items()
            }
            found = evaluated(order, [values[name] >> n & 1 for name, width in inputs.items() for n in range(width)])
            wanted = []
            for name, width, python in outputs:
                values[name] = eval(python, dict(values)) % 2**width
                wanted += [values[name] >> n & 1 for n in range(width)]
            assert [found[root] for root in roots] == wanted, (text, values)


def gates(text):
    nodes = in_order(condition for _, condition in netspec.parse(text).rules)
    return sum(isinstance(node, HalfSpace) or (isinstance(node, Logic) and node.operator != "not") for node in nodes)


@pytest.mark.parametrize(
    ("outputs", "most"),
    [
        ("output s: uint[33] = a + b", 64),
        ("output s: uint[32] = a - b", 64),
        ("output s: uint[33] = a + b  output t: uint[33] = b + a  output u: uint[8] = a + b", 64),
        ("output s: uint[33] = a + b  output t: uint[34] = a + b + c", 130),
        ("output s: uint[40] = 255 * a", 82),
        ("output s: uint[32] = e * a + (not e) * b", 96),
        ("output s: uint[32] = (a > b) * a + (a <= b) * b", 98),
        ("output s = a > b", 2),
        ("output s = a == 1000", 1),
        ("output s = popcount(a, b, e) >= 33", 1),
        ("output s: uint[16] = p * q", 176),
    ],
)
def test_the_lowering_takes_few_gates(outputs, most):
    assert gates(f"inputs a, b, c: uint[32], e: bit, p, q: uint[8]\n{outputs}") <= most
