//! The pull of all bodies on each, with a vector type and its operators.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use space::{Body, Vector};

use super::{Runner, check, uniform};

#[device]
const SOFTENING: f32 = 0.01;

#[device]
mod space {
    use gpu_runtime::prelude::*;

    #[derive(Clone, Copy, Default, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C)]
    pub struct Vector(pub f32, pub f32, pub f32);

    #[derive(Clone, Copy, Pod, Zeroable)]
    #[bytemuck(crate = "gpu_runtime::bytemuck")]
    #[repr(C, align(16))]
    pub struct Body {
        pub position: Vector,
        pub mass: f32,
    }

    impl Vector {
        pub fn dot(self, other: Self) -> f32 {
            self.0 * other.0 + self.1 * other.1 + self.2 * other.2
        }
    }

    impl std::ops::Sub for Vector {
        type Output = Self;

        fn sub(self, other: Self) -> Self {
            Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
        }
    }

    impl std::ops::Mul<f32> for Vector {
        type Output = Self;

        fn mul(self, factor: f32) -> Self {
            Self(self.0 * factor, self.1 * factor, self.2 * factor)
        }
    }
}

#[kernel]
fn accelerate(bodies: &[Body], out: &mut [Vector]) {
    for i in grid(out.len()) {
        let here = bodies[i].position;
        out[i] = bodies.iter().fold(Vector::default(), |pull, &Body { position, mass }| {
            let away = here - position;
            let squared = away.dot(away) + SOFTENING;
            pull - away * (mass / (squared * squared.sqrt()))
        });
    }
}

pub fn run(device: &Device, count: usize, runner: Runner) -> Result<()> {
    let body =
        |i| Body { position: Vector(uniform(4 * i), uniform(4 * i + 1), uniform(4 * i + 2)), mass: uniform(4 * i + 3) };
    let bodies = Vec::from_iter((0..count).map(body));
    let (on_device, mut out) = (device.upload(&bodies)?, device.zeros(count)?);
    runner(&mut || accelerate(device, &on_device, &mut out))?;

    let along_x = Vec::from_iter(out.to_vec()?.iter().map(|pull| pull.0));
    check(&along_x, 1e-2, |i| {
        let pull = |other: &Body| {
            let toward = other.position - bodies[i].position;
            f64::from(toward.0 * other.mass) * f64::from(toward.dot(toward) + SOFTENING).powf(-1.5)
        };
        bodies.iter().map(pull).sum()
    });
    Ok(())
}
