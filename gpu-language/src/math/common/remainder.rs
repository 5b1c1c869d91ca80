//! The exact remainder, by long division with a float's worth of quotient bits a step.

use super::arithmetic::SUBNORMAL_SCALE;
use super::format::{Bits, FRACTION_BITS, Float};

/// `x % y`: exact, with the sign of `x`.
pub fn remainder(x: Float, y: Float) -> Float {
    let (mut rest, divisor) = (x.abs(), y.abs());
    if !(rest < Float::INFINITY && divisor > 0.0) {
        return Float::NAN;
    }
    while rest >= divisor {
        let raised = divisor * SUBNORMAL_SCALE;
        let base = if rest >= raised { raised } else { divisor }.to_bits();
        let gap = (rest.to_bits() >> FRACTION_BITS).wrapping_sub(base >> FRACTION_BITS);
        let shift = gap.max(FRACTION_BITS as Bits).wrapping_sub(FRACTION_BITS as Bits);
        let step = Float::from_bits(base.wrapping_add(shift << FRACTION_BITS));
        // The rounded quotient is right or one too large, and the difference is exact either way.
        let difference = (rest / step).trunc().mul_add(-step, rest);
        rest = if difference < 0.0 { difference + step } else { difference };
    }
    rest.copysign(x)
}
