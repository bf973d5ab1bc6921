"""Names and numbers, as pictures write them."""

from __future__ import annotations

from netspec.base.errors import printable

MOST_PANELS = 12


def name(text: object, most: int = 28) -> str:
    shown = printable(text)
    return shown if len(shown) <= most else f"{shown[: most - 1]}…"


def number(value: float) -> str:
    """Exact if that is short, and else marked as rounded."""
    exact = f"{value + 0.0:.{4 if abs(value) < 100 else 6}g}"
    return (exact if float(exact) == value else f"≈{value:.3g}").replace("-", "−")


def equation(left: str, value: float) -> str:
    text = number(value)
    return f"{left} ≈ {text[1:]}" if text.startswith("≈") else f"{left} = {text}"


def bias_text(bias: float, fictive: bool) -> str:
    """With a fictive input of -1, a unit has a threshold in place of its bias."""
    return equation("θ", -bias) if fictive else equation("b", bias)
