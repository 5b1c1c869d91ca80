//! The math functions as kernels call them.

use gpu_runtime::prelude::*;
use gpu_toolkit::accuracy::{FUNCTIONS, Function, Report, measure};

macro_rules! measure_on_device {
    ($name:ident, $float:ident, $module:ident) => {
        /// The largest error of `function` in a kernel.
        pub fn $name(device: &Device, function: &Function, samples: usize) -> Report<$float> {
            #[kernel]
            fn evaluate(position: u32, arguments: &[[$float; 2]], out: &mut [$float]) {
                for i in grid(out.len()) {
                    let [x, y] = arguments[i];
                    out[i] = match position {
                        0 => x.exp(),
                        1 => x.exp2(),
                        2 => x.exp_m1(),
                        3 => x.ln(),
                        4 => x.log2(),
                        5 => x.log10(),
                        6 => x.ln_1p(),
                        7 => x.powf(y),
                        8 => x.cbrt(),
                        9 => x.hypot(y),
                        10 => x.sin(),
                        11 => x.cos(),
                        12 => x.tan(),
                        13 => x.asin(),
                        14 => x.acos(),
                        15 => x.atan(),
                        16 => x.atan2(y),
                        17 => x.sinh(),
                        18 => x.cosh(),
                        19 => x.tanh(),
                        20 => x.asinh(),
                        21 => x.acosh(),
                        22 => x.atanh(),
                        23 => math::$module::erf(x),
                        24 => math::$module::erfc(x),
                        _ => x % y,
                    };
                }
            }

            let position = FUNCTIONS.iter().position(|other| other.name == function.name).expect("it is listed");
            let run = |arguments: &[[$float; 2]]| {
                let mut out = device.zeros(arguments.len())?;
                evaluate(device, position as u32, &device.upload(arguments)?, &mut out)?;
                out.to_vec()
            };
            measure(function, samples, |arguments| run(arguments).expect("the kernel runs"))
        }
    };
}

measure_on_device!(of_single, f32, single);
measure_on_device!(of_double, f64, double);
