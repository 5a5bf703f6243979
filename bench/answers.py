"""Compares an engine's rows with the reference's.

tenon must match exact numbers exactly, and floats to nine digits. The peers round products,
averages and quotients of decimals to as few as two places. They are forgiven that, since a fast
peer left out for it would flatter tenon's ratio.
"""

import math
from decimal import Decimal, InvalidOperation

from job import Rows


def same_number(want: float | Decimal, text: str, rounded: bool) -> bool:
    got = Decimal(text)
    exponent = got.as_tuple().exponent
    if isinstance(exponent, str):  # NaN or an infinity
        return str(float(want)) == str(float(got))
    if rounded and not isinstance(want, int):
        return math.isclose(want, got, rel_tol=1e-5, abs_tol=10.0 ** min(exponent, -2))
    return math.isclose(want, got, rel_tol=1e-9) if isinstance(want, float) else want == got


def same_cell(want: object, got: object, rounded: bool) -> bool:
    text = "" if got is None else str(got)
    if want is None or not text:
        return want in (None, "") and not text
    if isinstance(want, bool):
        return str(want).lower() == text.lower()
    if not isinstance(want, int | float | Decimal):
        return str(want) == text
    try:
        return same_number(want, text, rounded)
    except InvalidOperation:
        return False


def same_rows(want: Rows, got: Rows, rounded: bool) -> bool:
    """In order: a query with several rows must have a total ORDER BY."""
    return len(want) == len(got) and all(
        len(w) == len(g) and all(same_cell(a, b, rounded) for a, b in zip(w, g, strict=True))
        for w, g in zip(want, got, strict=True)
    )
