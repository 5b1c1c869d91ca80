//! The math functions to some 70 bits or more, by their defining series and identities. They share no method,
//! coefficient or table with the functions under test.

use std::f64::consts;

use super::wide::Wide;

/// The digits of `2 / pi` in base `2^24`.
const TWO_OVER_PI: [u32; 52] = [
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb, 0xc561b7,
    0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5, 0x2ebb44, 0x84e99c,
    0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8, 0x97ffde, 0x05980f, 0xef2f11,
    0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, 0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7,
    0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330, 0x46fc7b, 0x6babf0, 0xcfbc20,
];

pub fn exp(x: Wide) -> Wide {
    if x.rounded().abs() > 2000.0 {
        return exp(Wide::from(2000.0).times_sign_of(x));
    }
    let doublings = (x.rounded() / consts::LN_2).round();
    (exp_m1(x - ln_2() * doublings) + 1.0).scaled(doublings as i32)
}

pub fn exp2(x: Wide) -> Wide {
    exp(x * ln_2())
}

pub fn exp_m1(x: Wide) -> Wide {
    if x.exponent() < 0 { series(x, |n| x / (n + 1.0)) } else { exp(x) - 1.0 }
}

/// Like the other inverse functions, one step of Newton's method from an `f64` estimate.
pub fn ln(x: Wide) -> Wide {
    if (x - 1.0).exponent() < -1 {
        return ln_1p(x - 1.0);
    }
    let estimate = Wide::from(x.scaled(-x.exponent()).rounded().ln() + f64::from(x.exponent()) * consts::LN_2);
    estimate + (x * exp(-estimate) - 1.0)
}

pub fn log2(x: Wide) -> Wide {
    ln(x) / ln_2()
}

pub fn log10(x: Wide) -> Wide {
    ln(x) / ln(10.0.into())
}

pub fn ln_1p(x: Wide) -> Wide {
    if x.exponent() >= -1 {
        return ln(x + 1.0);
    }
    let estimate = Wide::from(x.rounded().ln_1p());
    estimate + (x - exp_m1(estimate)) / (x + 1.0)
}

pub fn powf(x: Wide, y: Wide) -> Wide {
    let magnitude = exp(y * ln(x.abs()));
    if y.rounded() % 2.0 == 0.0 { magnitude } else { magnitude.times_sign_of(x) }
}

pub fn cbrt(x: Wide) -> Wide {
    exp(ln(x.abs()) / 3.0).times_sign_of(x)
}

pub fn hypot(x: Wide, y: Wide) -> Wide {
    (x * x + y * y).sqrt()
}

pub fn sin(x: Wide) -> Wide {
    sin_cos(x.rounded()).0
}

pub fn cos(x: Wide) -> Wide {
    sin_cos(x.rounded()).1
}

pub fn tan(x: Wide) -> Wide {
    sin(x) / cos(x)
}

pub fn asin(x: Wide) -> Wide {
    atan2(x, (-x * x + 1.0).sqrt())
}

pub fn acos(x: Wide) -> Wide {
    atan2((-x * x + 1.0).sqrt(), x)
}

pub fn atan(x: Wide) -> Wide {
    atan2(x, 1.0.into())
}

pub fn atan2(y: Wide, x: Wide) -> Wide {
    let estimate = y.rounded().atan2(x.rounded());
    let (sine, cosine) = sin_cos(estimate);
    (y * cosine - x * sine) / (x * cosine + y * sine) + estimate
}

pub fn sinh(x: Wide) -> Wide {
    (exp_m1(x) - exp_m1(-x)) / 2.0
}

pub fn cosh(x: Wide) -> Wide {
    (exp(x) + exp(-x)) / 2.0
}

pub fn tanh(x: Wide) -> Wide {
    sinh(x) / cosh(x)
}

pub fn asinh(x: Wide) -> Wide {
    ln_1p(x.abs() + x * x / ((x * x + 1.0).sqrt() + 1.0)).times_sign_of(x)
}

pub fn acosh(x: Wide) -> Wide {
    ln_1p(x - 1.0 + (x * x - 1.0).sqrt())
}

pub fn atanh(x: Wide) -> Wide {
    (ln_1p(x) - ln_1p(-x)) / 2.0
}

pub fn erf(x: Wide) -> Wide {
    if x.rounded().abs() > 3.0 {
        return (-erfc(x.abs()) + 1.0).times_sign_of(x);
    }
    series(x, |n| x * x / (n + 0.5)) * 2.0 * gaussian(x)
}

pub fn erfc(x: Wide) -> Wide {
    if x.rounded() <= 3.0 {
        return -erf(x) + 1.0;
    }
    // Laplace's continued fraction.
    gaussian(x) / (1..80).rev().fold(x, |rest, n| x + Wide::from(f64::from(n) / 2.0) / rest)
}

pub fn remainder(x: Wide, y: Wide) -> Wide {
    (x.rounded() % y.rounded()).into()
}

fn sin_cos(x: f64) -> (Wide, Wide) {
    let (mut turns, mut fraction) = (0.0, Wide::from(0.0));
    // Each product is exact, and so is dropping its whole turns.
    let upper = f64::from_bits(x.to_bits() >> 26 << 26);
    for (place, digit) in (1..).zip(TWO_OVER_PI) {
        for part in [upper, x - upper] {
            let term = (Wide::from(part) * f64::from(digit)).scaled(-24 * place);
            fraction = fraction + if term.exponent() < 2 { term } else { (term.rounded() % 4.0).into() };
            let whole = fraction.rounded().round();
            (turns, fraction) = (turns + whole, fraction - whole);
        }
    }
    let r = fraction * pi() / 2.0;
    let sine = series(r, |n| -r * r / (2.0 * n * (2.0 * n + 1.0)));
    let cosine = (-sine * sine + 1.0).sqrt();
    [(sine, cosine), (cosine, -sine), (-sine, -cosine), (-cosine, sine)][turns.rem_euclid(4.0) as usize]
}

/// `e^(-x^2) / sqrt(pi)`.
fn gaussian(x: Wide) -> Wide {
    exp(-x * x) / pi().sqrt()
}

/// The sum of a series, given its first term and the ratio of term `n` to the one before it.
fn series(first: Wide, ratio: impl Fn(f64) -> Wide) -> Wide {
    let (mut sum, mut term, mut n) = (first, first, 1.0);
    while term.exponent() > (sum.exponent() - 104).max(-10_000) {
        term = term * ratio(n);
        sum = sum + term;
        n += 1.0;
    }
    sum
}

fn ln_2() -> Wide {
    Wide::from(consts::LN_2) + 2.319_046_813_846_299_6e-17
}

fn pi() -> Wide {
    Wide::from(consts::PI) + 1.224_646_799_147_353_2e-16
}

#[cfg(test)]
mod tests {
    use crate::accuracy::FUNCTIONS;

    /// From mpmath at 2,000 bits: the name, the arguments, the nearest `f64` and what that leaves.
    const KNOWN: &[(&str, f64, f64, f64, f64)] = &[
        ("exp", -650.3, 0.0, 3.787027146810362e-283, 1.6038374e-299),
        ("exp2", 1000.1, 0.0, 1.1484144900614846e301, 5.2751217e284),
        ("exp_m1", 3e-09, 0.0, 3.0000000045e-09, 1.6022985e-25),
        ("ln", 7e-310, 0.0, -711.8554686790989, 1.0798862e-14),
        ("log2", 1.000001, 0.0, 1.4426943194232382e-06, 7.8735328e-23),
        ("log10", 77.0, 0.0, 1.8864907251724818, 2.9908499e-17),
        ("ln_1p", -0.4, 0.0, -0.5108256237659907, 1.5233815e-18),
        ("powf", 1.3, 2500.5, 8.229101958179539e284, -3.7979997e268),
        ("cbrt", 5e200, 0.0, 7.937005259840998e66, -1.5457579e50),
        ("hypot", 1e300, 3e299, 1.0440306508910551e300, -4.6798005e283),
        ("sin", 1.7e308, 0.0, -0.5952560848632077, 2.5160281e-17),
        ("cos", 5.319372648326541e255, 0.0, -4.687165924254628e-19, 4.3720557e-36),
        ("tan", 11.0, 0.0, -225.95084645419513, -1.2217000e-14),
        ("asin", 0.9999999, 0.0, 1.5703491131957876, -4.9012191e-17),
        ("acos", -0.3, 0.0, 1.8754889808102941, -2.1748551e-17),
        ("atan", 41.0, 0.0, 1.546410917622178, -5.8582270e-19),
        ("atan2", -2.0, -7.0, -2.8632929945846817, -2.1496890e-16),
        ("sinh", 0.7, 0.0, 0.7585837018395335, -4.9693842e-17),
        ("cosh", 710.2, 0.0, 1.3643036845527107e308, 5.6171679e291),
        ("tanh", 1e-05, 0.0, 9.999999999666668e-06, -4.5758702e-22),
        ("asinh", -0.2, 0.0, -0.19869011034924142, -6.8503348e-19),
        ("acosh", 1.0001, 0.0, 0.014142017775251545, 4.6399561e-19),
        ("atanh", 0.8, 0.0, 1.0986122886681098, 3.2645141e-17),
        ("erf", 0.6, 0.0, 0.6038560908479259, -3.0892828e-18),
        ("erfc", 2.99, 0.0, 2.3525603080640195e-05, 3.1898117e-22),
        ("erfc", 3.01, 0.0, 2.0738963637132634e-05, -5.4271425e-22),
    ];

    #[test]
    fn agrees_with_mpmath_to_70_bits() {
        for &(name, x, y, high, low) in KNOWN {
            let function = FUNCTIONS.iter().find(|function| function.name == name).unwrap();
            let error = ((function.wide)(x, y) - high - low) / high;
            assert!(error.exponent() < -70, "{name}({x}, {y}) is off by {error:?}");
        }
    }
}
