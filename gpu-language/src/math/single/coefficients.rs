//! Written by `coefficients.py`.

#![allow(clippy::approx_constant)]

pub const LN_2: f32 = 0.6931472;
pub const LN_2_HIGH: f32 = 0.69314575;
pub const LN_2_LOW: f32 = 1.4286068e-06;
pub const LOG2_E: f32 = 1.442695;
pub const LOG2_E_LOW: f32 = 1.925963e-08;
pub const LOG10_E: f32 = 0.4342945;
pub const LOG10_E_LOW: f32 = -1.010305e-08;
pub const LOG10_2: f32 = 0.30103;
pub const LOG10_2_LOW: f32 = -1.4320989e-08;
pub const TWELFTH: f32 = 0.083333336;
pub const TWELFTH_LOW: f32 = -2.483527e-09;
pub const SQRT_HALF: f32 = 0.70710677;
pub const FRAC_2_PI: f32 = 0.63661975;
pub const HALF_PI_HIGH: f32 = 1.5707963;
pub const HALF_PI_MIDDLE: f32 = 7.5497894e-08;
pub const HALF_PI_LOW: f32 = 5.390303e-15;
pub const HALF_PI_EXCESS: f32 = 0.070796326;
pub const TANH_SERIES_LIMIT: f32 = 1.0;
pub const ERF_LIMIT: f32 = 4.0;
pub const ERFC_LIMIT: f32 = 10.125;
pub const ERFC_PIVOT: f32 = 2.0;
pub const HALF_PI_BITS: u64 = 0xc90fdaa22168c234;
pub const LAST_WINDOW: usize = 2;
pub const TWO_OVER_PI_BITS: [u64; 6] = [
    0x0000000000000000,
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
];

// `(e^r - 1 - r) / r^2`; error 2^-28.2.
pub const EXP: [f32; 5] = [0.0013823567, 0.0083688265, 0.041668236, 0.1666652, 0.49999994];

// `(e^r - 1 - r) / r^2`; error 2^-29.2.
pub const EXP_M1: [f32; 6] = [0.00020050925, 0.0013951714, 0.008332945, 0.041666295, 0.16666669, 0.5];

// `(ln(1 + f) - f) / f^2`; error 2^-26.5.
pub const LN_1P: [f32; 9] =
    [-0.057841223, 0.1196498, -0.13550462, 0.14353931, -0.16591468, 0.19992314, -0.25002012, 0.3333348, -0.49999985];

// `(2 * atanh(s / 2) - s - s^3 / 12) / s^5` in `s^2`; error 2^-36.8.
pub const POWER_LOG: [f32; 3] = [0.0004574082, 0.0022302421, 0.012500048];

// `(sin(x) - x) / x^3` in `x^2`; error 2^-27.8.
pub const SIN: [f32; 3] = [-0.00019508445, 0.008332109, -0.16666654];

// `(cos(x) - 1) / x^2` in `x^2`; error 2^-33.1.
pub const COS: [f32; 4] = [2.4431109e-05, -0.0013887304, 0.041666646, -0.5];

// `(tan(x) - x) / x^3` in `x^2`; error 2^-29.3.
pub const TAN: [f32; 7] = [0.004473938, -0.000104327715, 0.01098517, 0.0212261, 0.05407044, 0.13332574, 0.33333352];

// `(asin(x) - x) / x^3` in `x^2`; error 2^-27.6.
pub const ASIN: [f32; 5] = [0.042157054, 0.024185477, 0.045469023, 0.0749531, 0.16666752];

// `(atan(x) - x) / x^3` in `x^2`; error 2^-28.5.
pub const ATAN: [f32; 9] = [
    -0.0017903509,
    0.010899502,
    -0.031148667,
    0.057927046,
    -0.08401576,
    0.109515056,
    -0.14264102,
    0.19998534,
    -0.333333,
];

// `(sinh(x) - x) / x^3` in `x^2`; error 2^-26.2.
pub const SINH: [f32; 2] = [0.008366549, 0.16666543];

// `(cosh(x) - 1) / x^2` in `x^2`; error 2^-33.2.
pub const COSH: [f32; 3] = [0.001393578, 0.041666456, 0.5];

// `(tanh(x) - x) / x^3` in `x^2`; error 2^-27.7.
pub const TANH: [f32; 7] =
    [-0.00035845104, 0.002301384, -0.007946176, 0.021486748, -0.053879857, 0.13332346, -0.33333296];

// `erf(x) / x - 1` in `x^2`; error 2^-29.5.
pub const ERF_SMALL: [f32; 7] =
    [7.9241305e-05, -0.0008031836, 0.0051908446, -0.026855174, 0.11283619, -0.3761263, 0.12837917];

// `ln(erfc(x))` in `x - 1`; error 2^-27.0.
pub const ERF_LARGE: [f32; 7] =
    [0.00017653502, -0.0017882677, 0.009833307, -0.041461393, -0.8431304, -2.6389654, -1.8496056];

// `(erfc(x) * e^(x^2) * (1 + 1.75x) - 1) / t` in `t - 1/2`, where `t = x / (x + ERFC_PIVOT)`; error 2^-26.5.
pub const ERFC: [f32; 10] = [
    0.026918542,
    -0.16862126,
    -0.19584216,
    0.22522649,
    0.3645441,
    -0.37954777,
    -0.56164736,
    1.3502171,
    -1.1353887,
    0.2985611,
];
