"""Writes single/coefficients.rs and double/coefficients.rs. Needs mpmath, and rustfmt on the path."""

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore

Real = Any
Function = Callable[[Real], Real]
mp.mp.prec = 300


@dataclass(frozen=True)
class Width:
    """A float format, and the ranges that its functions use."""

    folder: str
    name: str
    precision: int
    bias: int
    tanh_limit: float
    erf_limit: float
    erfc_limit: float
    erfc_pivot: float

    def rounded(self, value: Real, bits: int = 0, mode: str = "n") -> Real:
        return mp.fadd(value, 0, prec=bits or self.precision, rounding=mode)

    def literal(self, value: Real) -> str:
        """The shortest decimal that reads back as the rounded value."""
        exact = self.rounded(value)
        texts = (repr(float(f"{float(exact):.{digits}e}")) for digits in range(17))
        return next(text for text in texts if self.rounded(mp.mpf(text)) == exact)


@dataclass(frozen=True)
class Series:
    """A polynomial for `function`; `weight` turns its error into the relative error of the final result."""

    name: str
    meaning: str
    terms: int
    low: Real
    high: Real
    function: Function
    weight: Function


def fit(series: Series, width: Width) -> tuple[list[Real], Real]:
    """Near-minimax coefficients from the highest power down, and their weighted error.

    Lawson's iteration finds the weights under which least squares is minimax. The coefficients are then rounded
    from the lowest power up, and the rest fitted again to make up for each rounding.
    """
    count = 8 * series.terms
    middle, radius = mp.mpf(series.high + series.low) / 2, mp.mpf(series.high - series.low) / 2
    points = [middle + radius * mp.cospi(mp.mpf(2 * i + 1) / (2 * count)) for i in range(count)]
    weights = [series.weight(x) for x in points]
    rest = [w * series.function(x) for x, w in zip(points, weights)]
    columns = [[w * x**power for x, w in zip(points, weights)] for power in range(series.terms)]

    def normal_equations(emphasis: list[Real]) -> tuple[Any, list[list[Real]]]:
        stressed = [[e * value for e, value in zip(emphasis, column)] for column in columns]
        return mp.matrix([[mp.fdot(a, b) for b in columns] for a in stressed]), stressed

    emphasis = [mp.mpf(1)] * count
    for _ in range(12):
        gram, stressed = normal_equations(emphasis)
        solution = list(mp.lu_solve(gram, [mp.fdot(column, rest) for column in stressed]))
        emphasis = [e * abs(mp.fdot(row, solution) - y) for e, row, y in zip(emphasis, zip(*columns), rest)]
        largest = max(emphasis)
        emphasis = [e / largest for e in emphasis]

    gram, stressed = normal_equations(emphasis)
    coefficients = []
    for power in range(series.terms):
        solution = mp.lu_solve(gram[power:, power:], [mp.fdot(column, rest) for column in stressed[power:]])
        coefficients.append(width.rounded(solution[0]))
        rest = [y - coefficients[-1] * value for y, value in zip(rest, columns[power])]
    return coefficients[::-1], max(abs(y) for y in rest)


def odd(name: str, terms: int, limit: Real, function: Function) -> Series:
    """The series P in `function(x) = x + x^3 P(x^2)`."""
    return Series(
        name.upper(),
        f"`({name}(x) - x) / x^3` in `x^2`",
        terms,
        0,
        mp.mpf(limit) ** 2,
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
    )


def even(name: str, terms: int, limit: Real, function: Function) -> Series:
    """The series P in `function(x) = 1 + x^2 P(x^2)`."""
    meaning = f"`({name}(x) - 1) / x^2` in `x^2`"
    return Series(name.upper(), meaning, terms, 0, limit**2, lambda z: (function(mp.sqrt(z)) - 1) / z, lambda z: z)


def all_series(width: Width) -> list[Series]:
    def terms(single: int, double: int) -> int:
        return single if width.name == "f32" else double

    def exp_tail(r: Real) -> Real:
        return (mp.expm1(r) - r) / r**2

    def power_tail(z: Real) -> Real:
        return (2 * mp.atanh(mp.sqrt(z) / 2) / mp.sqrt(z) - 1 - z / 12) / z**2

    def erfc_excess(centered: Real) -> Real:
        t = centered + 0.5
        a = width.erfc_pivot * t / (1 - t)
        return (mp.erfc(a) * mp.exp(a * a) * (1 + 1.75 * a) - 1) / t

    if width.name == "f32":
        meaning = "`(ln(1 + f) - f) / f^2`"
        logarithm = Series("LN_1P", meaning, 9, -0.293, 0.5, lambda f: (mp.log1p(f) - f) / f**2, abs)
    else:
        meaning = "`2 * (atanh(s) - s) / s^3` in `s^2`"
        logarithm = Series(
            "LN_1P", meaning, 8, 0, 0.04, lambda z: 2 * (mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 1) / z, lambda z: z / 2
        )
    # The rounded quotient by pi / 2 lets a reduced angle pass pi / 4 a little.
    angle = 0.7925 if width.name == "f32" else 0.7855
    erfc_end = width.erfc_limit / (width.erfc_limit + width.erfc_pivot) - 0.5
    return [
        Series("EXP", "`(e^r - 1 - r) / r^2`", terms(5, 10), -0.347, 0.347, exp_tail, lambda r: r * r / mp.exp(r)),
        Series("EXP_M1", "`(e^r - 1 - r) / r^2`", terms(6, 11), -0.41, 0.41, exp_tail, abs),
        logarithm,
        Series(
            "POWER_LOG",
            "`(2 * atanh(s / 2) - s - s^3 / 12) / s^5` in `s^2`",
            terms(3, 7),
            0,
            0.1178,
            power_tail,
            lambda z: z * z,
        ),
        odd("sin", terms(3, 6), angle, mp.sin),
        even("cos", terms(4, 7), angle, mp.cos),
        odd("tan", terms(7, 15), angle, mp.tan),
        odd("asin", terms(5, 12), 0.5, mp.asin),
        odd("atan", terms(9, 20), 1, mp.atan),
        odd("sinh", terms(2, 5), 0.347, mp.sinh),
        even("cosh", terms(3, 5), 0.347, mp.cosh),
        odd("tanh", terms(7, 11), width.tanh_limit, mp.tanh),
        Series(
            "ERF_SMALL",
            "`erf(x) / x - 1` in `x^2`",
            terms(7, 12),
            0,
            1,
            lambda z: mp.erf(mp.sqrt(z)) / mp.sqrt(z) - 1,
            lambda z: 1,
        ),
        Series(
            "ERF_LARGE",
            "`ln(erfc(x))` in `x - 1`",
            terms(7, 18),
            0,
            width.erf_limit - 1,
            lambda u: mp.log(mp.erfc(u + 1)),
            lambda u: mp.erfc(u + 1) + mp.ldexp(1, -width.precision),
        ),
        Series(
            "ERFC",
            "`(erfc(x) * e^(x^2) * (1 + 1.75x) - 1) / t` in `t - 1/2`, where `t = x / (x + ERFC_PIVOT)`",
            terms(10, 22),
            -0.5,
            erfc_end,
            erfc_excess,
            lambda centered: centered + 0.5,
        ),
    ]


def constants(width: Width) -> dict[str, Real]:
    """Each `_LOW` or `_MIDDLE` is what the parts before it leave."""
    # Short enough that its product with any exponent is exact.
    ln_2_high = width.rounded(mp.ln2, width.precision - width.bias.bit_length() - 1)
    # Rounded down: with all three parts positive, reducing -0 leaves -0.
    high = width.rounded(mp.pi / 2, mode="d")
    middle = width.rounded(mp.pi / 2 - high, mode="d")
    values = {"LN_2": mp.ln2, "LN_2_HIGH": ln_2_high, "LN_2_LOW": mp.ln2 - ln_2_high}
    pairs = {"LOG2_E": 1 / mp.ln2, "LOG10_E": 1 / mp.ln10, "LOG10_2": mp.log10(2), "TWELFTH": mp.mpf(1) / 12}
    for name, value in pairs.items():
        values |= {name: value, f"{name}_LOW": value - width.rounded(value)}
    return values | {
        "SQRT_HALF": mp.sqrt(0.5),
        "FRAC_2_PI": 2 / mp.pi,
        "HALF_PI_HIGH": high,
        "HALF_PI_MIDDLE": middle,
        "HALF_PI_LOW": mp.pi / 2 - high - middle,
        "HALF_PI_EXCESS": mp.pi / 2 - 1.5,
        "TANH_SERIES_LIMIT": width.tanh_limit,
        "ERF_LIMIT": width.erf_limit,
        "ERFC_LIMIT": width.erfc_limit,
        "ERFC_PIVOT": width.erfc_pivot,
    }


def angle_tables(width: Width) -> list[str]:
    last_window = (width.bias + 1 - (width.precision - 1) + 62) // 64
    count = last_window + 4
    with mp.workprec(64 * count + 64):
        words = [int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64 for i in range(count)]
    return [
        f"pub const HALF_PI_BITS: u64 = {int(mp.ldexp(mp.pi, 62)):#018x};",
        f"pub const LAST_WINDOW: usize = {last_window};",
        f"pub const TWO_OVER_PI_BITS: [u64; {count}] = [{', '.join(f'{word:#018x}' for word in words)}];",
    ]


def write(width: Width) -> None:
    lines = ["//! Written by `coefficients.py`.", "", "#![allow(clippy::approx_constant)]", ""]
    lines += [f"pub const {name}: {width.name} = {width.literal(value)};" for name, value in constants(width).items()]
    lines += angle_tables(width)
    for series in all_series(width):
        coefficients, error = fit(series, width)
        literals = ", ".join(width.literal(c) for c in coefficients)
        lines += ["", f"// {series.meaning}; error 2^{float(mp.log(error, 2)):.1f}."]
        lines += [f"pub const {series.name}: [{width.name}; {series.terms}] = [{literals}];"]
    path = Path(__file__).parent / width.folder / "coefficients.rs"
    path.write_text("\n".join(lines) + "\n")
    subprocess.run(["rustfmt", path], check=True)


if __name__ == "__main__":
    write(Width("single", "f32", 24, 127, tanh_limit=1.0, erf_limit=4.0, erfc_limit=10.125, erfc_pivot=2.0))
    write(Width("double", "f64", 53, 1023, tanh_limit=0.625, erf_limit=6.0, erfc_limit=27.5, erfc_pivot=4.0))
