"""Derives the polynomials and constants of the math functions, and writes them to `cl/math`. Needs mpmath.

A polynomial is a weighted least-squares fit, moved towards the minimax one by Lawson's iteration. Its coefficients
are rounded one at a time, and the rest are fitted again to make up for it.
"""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import mpmath as mp
from mpmath import mpf

mp.mp.dps = 100
NODES = 160
LAWSON_ROUNDS = 12
Function = Callable[[mpf], mpf]


@dataclass
class Format:
    name: str
    bits: int
    suffix: str

    def choose(self, for_float: int, for_double: int) -> int:
        return for_float if self.name == "float" else for_double

    def literal(self, value: mpf) -> str:
        digits, exponent = float(rounded(value, self.bits)).hex().split("p")
        return f"{digits.rstrip('0').rstrip('.')}p{exponent}{self.suffix}"


FLOAT = Format("float", 24, "f")
DOUBLE = Format("double", 53, "")


@dataclass
class Fit:
    """`offset(x) + factor(x) * polynomial(x)` approximates `target(x)`, with a small relative error."""

    name: str
    terms: int
    low: mpf
    high: mpf
    target: Function
    offset: Function = lambda _: 0
    factor: Function = lambda _: 1
    weight: Function = lambda _: 1


def rounded(value: mpf, bits: int) -> mpf:
    with mp.workprec(bits):
        return +value


def solve(fit: Fit, bits: int) -> tuple[list[mpf], mpf]:
    """Returns the coefficients, lowest first, and the greatest relative error."""
    middle, radius = mpf(fit.high + fit.low) / 2, mpf(fit.high - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mpf(2 * i + 1) / (2 * NODES)) for i in range(NODES)]
    scales = [fit.weight(x) / fit.target(x) for x in nodes]
    wanted = [(fit.target(x) - fit.offset(x)) * scale for x, scale in zip(nodes, scales, strict=True)]
    rows = [[fit.factor(x) * scale * x**k for k in range(fit.terms)] for x, scale in zip(nodes, scales, strict=True)]

    def errors(coefficients: list[mpf]) -> list[mpf]:
        return [abs(mp.fdot(row, coefficients) - value) for row, value in zip(rows, wanted, strict=True)]

    weights = [mpf(1)] * NODES
    columns = list(zip(*rows, strict=True))
    for _ in range(LAWSON_ROUNDS):
        weighted = [[w * value for w, value in zip(weights, column, strict=True)] for column in columns]
        normal = mp.matrix([[mp.fdot(a, b) for b in columns] for a in weighted])
        right = mp.matrix([mp.fdot(a, wanted) for a in weighted])
        weights = [w * error for w, error in zip(weights, errors(list(mp.lu_solve(normal, right))), strict=True)]
    coefficients = []
    for k in range(fit.terms):
        coefficients.append(rounded(mp.lu_solve(normal[k:, k:], right[k:, 0])[0], bits))
        right -= normal[:, k] * coefficients[k]
    return coefficients, max(errors(coefficients))


def odd(name: str, terms: int, high: mpf, function: Function) -> Fit:
    """The function is x + x^3 P(x^2)."""
    return Fit(name, terms, 0, high**2, lambda z: function(mp.sqrt(z)) / mp.sqrt(z), lambda _: 1, lambda z: z)


def exponential_fits(choose: Callable[[int, int], int]) -> Iterator[Fit]:
    half = mpf("0.5002")
    r, r10 = half * mp.ln2, half * mp.log10(2)
    yield Fit("EXP", choose(5, 10), -r, r, mp.exp, lambda x: 1 + x, lambda x: x * x)
    yield Fit("EXPM1", choose(6, 11), -r, r, mp.expm1, lambda x: x, lambda x: x * x)
    yield Fit("EXP2", choose(6, 11), -half, half, lambda x: 2**x, lambda _: 1, lambda x: x)
    yield Fit("EXP10", choose(6, 11), -r10, r10, lambda x: 10**x, lambda _: 1, lambda x: x)
    yield odd("SINH", choose(4, 7), mpf(1), mp.sinh)
    yield odd("TANH", choose(5, 12), mpf("0.625"), mp.tanh)
    s = 3 - 2 * mp.sqrt(2)
    yield Fit(
        "ATANH_TAIL",
        choose(3, 7),
        0,
        s * s,
        lambda z: 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z),
        lambda z: 2 + 2 * z / 3,
        lambda z: z * z,
    )
    low, high = mp.sqrt(0.5) - 1, mp.sqrt(2) - 1
    yield Fit("CBRT", choose(4, 10), low, high, lambda f: mp.cbrt(1 + f))
    if choose(1, 0):
        yield Fit("LOG", 9, low, high, mp.log1p, lambda f: f, lambda f: f * f)
        yield Fit("NATIVE_EXP2", 5, -half, half, lambda x: 2**x, lambda _: 1, lambda x: x)
        yield Fit("NATIVE_LOG2", 8, low, high, lambda f: mp.log(1 + f, 2), factor=lambda f: f)
    else:
        yield Fit("LOG", 7, 0, s * s, lambda z: 2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z), lambda _: 2, lambda z: z)


def trigonometric_fits(choose: Callable[[int, int], int]) -> Iterator[Fit]:
    # The nearest multiple of pi / 2 is found with a rounded 2 / pi, so the rest may be a little more than pi / 4.
    r = mp.pi / 4 + mpf(choose(160, 3)) / 10000
    yield odd("SIN", choose(3, 6), r, mp.sin)
    yield Fit("COS", choose(4, 7), 0, r * r, lambda z: mp.cos(mp.sqrt(z)), lambda _: 1, lambda z: z)
    yield odd("ASIN", choose(5, 12), mpf("0.5"), mp.asin)
    yield odd("ATAN", choose(8, 19), mpf(1), mp.atan)
    if choose(1, 0):
        # A little less than the sine, so that rounding never takes it past 1.
        below = 1 - mpf(2) ** -23
        yield Fit("NATIVE_SINPI", 5, 0, 0.25, lambda z: below * mp.sinpi(mp.sqrt(z)) / mp.sqrt(z))

        def cosine(z: mpf) -> mpf:
            return mp.cospi(mp.sqrt(z))

        yield Fit("NATIVE_COSPI", 4, 0, 0.25, cosine, lambda _: 1, lambda z: z, weight=cosine)


def special_fits(choose: Callable[[int, int], int]) -> Iterator[Fit]:
    yield Fit("ERF", choose(7, 12), 0, 1, lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z), lambda _: 1)

    def log_erfc(w: mpf) -> mpf:
        return mp.log(mp.erfc(1 + w))

    yield Fit("LOG_ERFC", choose(6, 16), 0, choose(3, 5), log_erfc, weight=lambda w: log_erfc(w) * mp.erfc(1 + w))

    def scaled_erfc(t: mpf) -> mpf:
        x = 3 * (1 + t) / (1 - t)
        return mp.erfc(x) * mp.exp(x * x) * (x + 3)

    end = mpf(choose(11, 28))
    yield Fit("ERFC", choose(9, 21), mpf(-5) / 7, (end - 3) / (end + 3), scaled_erfc)

    def stirling_rest(z: mpf) -> mpf:
        x = 1 / mp.sqrt(z)
        return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)

    yield Fit("STIRLING", choose(3, 7), 0, mpf(1) / 64, stirling_rest)
    yield Fit("LGAMMA", choose(14, 32), -0.625, 0.625, lambda t: mp.loggamma(1.5 + t), factor=lambda t: t * t - 0.25)


def pieces(value: mpf, widths: list[int]) -> Iterator[mpf]:
    for bits in widths:
        piece = rounded(value, bits)
        value -= piece
        yield piece


def array(element: str, name: str, values: list[str]) -> str:
    line = f"static constant {element} {name}[] = {{{', '.join(values)}}};"
    return textwrap.fill(line, 120, subsequent_indent="    ", break_on_hyphens=False)


def constants(form: Format) -> Iterator[str]:
    def split(name: str, value: mpf, widths: list[int], of: Format = form) -> str:
        return array(of.name, name, [of.literal(piece) for piece in pieces(value, widths)])

    yield "// Sums of pieces. A short piece times a small integer is exact."
    short = [form.bits - form.choose(9, 12), form.bits]
    yield split("LN_2", mp.ln2, short)
    yield split("LOG10_2", mp.log10(2), short)
    yield split("TWO_THIRDS", mpf(2) / 3, [form.bits] * 2)
    yield split("CBRT_2", mp.cbrt(2), [form.bits])
    yield split("HALF_PI", mp.pi / 2, [form.bits] * 3)
    yield split("HALF_PI_SHORT", mp.pi / 2, [33] * form.choose(1, 3) + [53], DOUBLE)
    if form is FLOAT:
        yield split("TWO_OVER_PI", 2 / mp.pi, [29] * 7, DOUBLE)
        yield split("HALF_PI_SINGLES", mp.pi / 2, [16] * 3 + [24])
        yield split("LN_SQRT_TWO_PI", mp.log(2 * mp.pi) / 2, [24, 24])
        yield "// The bits of 2 / pi, after a word of zeros."
        with mp.workprec(300):
            words = [int(mp.ldexp(2 / mp.pi, 32 * i)) % 2**32 for i in range(8)]
        yield array("uint", "TWO_OVER_PI_WORDS", [f"0x{word:08x}" for word in words])
    else:
        yield split("LN_SQRT_TWO_PI", mp.log(2 * mp.pi) / 2, [53, 53])
        yield "// The bits of 2 / pi, after a word of zeros."
        with mp.workprec(1400):
            words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(20)]
        yield array("ulong", "TWO_OVER_PI", [f"0x{word:016x}" for word in words])


def header(form: Format) -> Iterator[str]:
    yield "// Written by coefficients.py, which says what each polynomial stands for.\n#pragma once\n"
    for fits in exponential_fits, trigonometric_fits, special_fits:
        for fit in fits(form.choose):
            coefficients, error = solve(fit, form.bits)
            yield f"// Error 2^{float(mp.log(error, 2)):.1f}"
            yield array(form.name, f"{fit.name}_TERMS", [form.literal(value) for value in coefficients])
    yield ""
    yield from constants(form)


if __name__ == "__main__":
    for each in FLOAT, DOUBLE:
        path = Path(__file__).parent / f"cl/math/{each.name}_coefficients.h"
        path.write_text("\n".join(header(each)) + "\n")
