//! The same model in plain Rust and `f64`, for tests and the benchmark to check against.

use std::f64::consts::PI;

use crate::gpt2::Config;

/// The logits after the last of `tokens`. `weight` gives the weight at an index.
pub fn logits(config: Config, weight: &dyn Fn(usize) -> f64, tokens: &[u32]) -> Vec<f64> {
    let (tensors, width, size) = (config.tensors(), config.width, config.width / config.heads);
    let range = |name: &str| tensors.iter().find(|it| it.name == name).expect("it is listed").range.clone();
    let product = |name: &str, x: &[f64]| {
        let row = |start: usize| x.iter().zip(start..).map(|(x, index)| x * weight(index)).sum::<f64>();
        Vec::from_iter(range(&format!("{name}.weight")).step_by(x.len()).map(row))
    };
    let biased = |name: &str, x: Vec<f64>| {
        Vec::from_iter(x.iter().zip(range(&format!("{name}.bias"))).map(|(x, index)| x + weight(index)))
    };
    let dense = |name: &str, x: &[f64]| biased(name, product(name, x));
    let norm = |name: &str, x: &[f64]| {
        let mean = x.iter().sum::<f64>() / width as f64;
        let root =
            (x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / width as f64 + f64::from(config.epsilon)).sqrt();
        biased(
            name,
            x.iter()
                .zip(range(&format!("{name}.weight")))
                .map(|(x, index)| (x - mean) / root * weight(index))
                .collect(),
        )
    };
    let add = |x: &mut Vec<f64>, more: Vec<f64>| x.iter_mut().zip(more).for_each(|(x, more)| *x += more);

    let (mut x, mut seen) = (Vec::new(), vec![Vec::new(); config.layers]);
    for (position, &token) in tokens.iter().enumerate() {
        let (of_token, of_position) = (token as usize * width, range("wpe.weight").start + position * width);
        x = (0..width).map(|i| weight(of_token + i) + weight(of_position + i)).collect();
        for (layer, seen) in seen.iter_mut().enumerate() {
            let name = |part: &str| format!("h.{layer}.{part}");
            seen.push(dense(&name("attn.c_attn"), &norm(&name("ln_1"), &x)));
            let attended = (0..width).map(|i| {
                let head = i / size * size..(i / size + 1) * size;
                let score = |other: &[f64]| head.clone().map(|j| seen[position][j] * other[width + j]).sum::<f64>();
                let powers = seen.iter().map(|other| (score(other) / (size as f64).sqrt()).exp());
                powers.clone().zip(&*seen).map(|(power, other)| power * other[2 * width + i]).sum::<f64>()
                    / powers.sum::<f64>()
            });
            add(&mut x, dense(&name("attn.c_proj"), &Vec::from_iter(attended)));
            let gelu = |x: f64| x / 2.0 * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh());
            let hidden = Vec::from_iter(dense(&name("mlp.c_fc"), &norm(&name("ln_2"), &x)).into_iter().map(gelu));
            add(&mut x, dense(&name("mlp.c_proj"), &hidden));
        }
    }
    product("wte", &norm("ln_f", &x))
}

/// The length of the difference over that of `expected`.
pub fn relative_error(found: impl IntoIterator<Item = f32>, expected: &[f64]) -> f64 {
    let squares: f64 =
        found.into_iter().zip(expected).map(|(found, expected)| (f64::from(found) - expected).powi(2)).sum();
    (squares / expected.iter().map(|x| x * x).sum::<f64>()).sqrt()
}
