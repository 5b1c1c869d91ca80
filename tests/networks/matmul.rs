//! Every kernel of the product, in every layout, against sums in `f64`.

use gpu_kernels::matmul_kernels;
use gpu_kernels::nn::activation::{Activation, Relu};
use gpu_kernels::nn::matmul::*;
use gpu_runtime::DeviceKind;

use crate::support::*;

#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// Of `a` and of `b`.
    pub batches: [usize; 2],
    /// Rows, columns and depth.
    pub sizes: [usize; 3],
    pub transposed: [bool; 2],
    offset: usize,
}

impl Case {
    pub const fn new(sizes: [usize; 3], transposed: [bool; 2]) -> Self {
        Self { batches: [1, 1], sizes, transposed, offset: 0 }
    }

    pub fn product(self, a: &[f64], b: &[f64]) -> Vec<f64> {
        let [rows, columns, depth] = self.sizes;
        let element = |index: usize| {
            let (batch, row, column) = (index / columns / rows, index / columns % rows, index % columns);
            let (a, b) =
                (&a[batch % self.batches[0] * rows * depth..], &b[batch % self.batches[1] * depth * columns..]);
            let left = |k: usize| if self.transposed[0] { a[k * rows + row] } else { a[row * depth + k] };
            let right = |k: usize| if self.transposed[1] { b[column * depth + k] } else { b[k * columns + column] };
            (0..depth).map(|k| left(k) * right(k)).sum()
        };
        (0..self.batches[0].max(self.batches[1]) * rows * columns).map(element).collect()
    }

    /// Without a `plan`, the library chooses.
    fn check<K: Kernels>(self, device: &Device, plan: Option<Plan>) -> Result<()> {
        let [rows, columns, depth] = self.sizes;
        // With 10 bits after the point, TF32 loses nothing.
        let coarse = |len: usize| {
            let fine = Data::<K::Element>::random(device, len, 0, -1.0..1.0).exact;
            Data::<K::Element>::new(device, self.offset, fine.iter().map(|x| (x * 1024.0).round() as f32 / 1024.0))
        };
        let (a, b, bias) =
            (coarse(self.batches[0] * rows * depth), coarse(self.batches[1] * depth * columns), coarse(columns));
        let sums = self.product(&a.exact, &b.exact);
        let mut out = Data::poisoned(device, sums.len(), self.offset);
        let (a, b) = (matrix(&a, rows, depth, self.transposed[0]), matrix(&b, depth, columns, self.transposed[1]));
        // Without a bias, tensor cores store their sums in another way.
        for len in [columns, 0].into_iter().take(if columns % 8 == 0 { 2 } else { 1 }) {
            let (biases, bias) =
                (bias.exact[..len].iter().cycle().chain(std::iter::repeat(&0.0)), bias.as_view().slice(..len));
            match plan {
                Some(plan) => matmul_by::<K>(device, plan, a, b, bias, &mut out),
                None => matmul_with::<K>(device, a, b, bias, &mut out),
            }?;
            let expected = Vec::from_iter(sums.iter().zip(biases).map(|(sum, bias)| sum + bias));
            out.assert_close(&expected, 1e-7 * depth as f64, (self, plan, len));
        }
        Ok(())
    }
}

fn matrix<T: Real>(data: &Data<T>, rows: usize, columns: usize, is_transposed: bool) -> Matrix<'_, T> {
    if is_transposed { Matrix::new(data, columns, rows).transposed() } else { Matrix::new(data, rows, columns) }
}

fn each_layout(sizes: [usize; 3]) -> [Case; 4] {
    [[false, true], [false, false], [true, true], [true, false]].map(|transposed| Case::new(sizes, transposed))
}

/// Tensor cores are slow to imitate, so without a GPU each kernel gets a few small cases.
fn check_method<K: Kernels>(method: Method, without_gpu: &[Case]) {
    on_each_device(|device| {
        let mut cases = without_gpu.to_vec();
        if matches!(device.kind(), DeviceKind::Cuda(_)) {
            if device.capabilities().sm < 90
                && matches!(method, Method::Groups64 | Method::Groups192 | Method::Groups256)
            {
                return Ok(());
            }
            cases.extend(
                [[136, 264, 136], [257, 67, 35], [1, 1, 1], [3, 5, 0], [40, 24, 1096]]
                    .into_iter()
                    .flat_map(each_layout),
            );
            cases.extend([[70, 70], [1, 70], [70, 1]].map(|batches| Case {
                batches,
                offset: 1,
                ..each_layout([9, 264, 16])[1]
            }));
        }
        for case in cases {
            for splits in [1, 3].into_iter().take(if case.sizes[2] > 128 { 2 } else { 1 }) {
                case.check::<K>(device, Some(Plan { method, splits }))?;
            }
        }
        Ok(())
    });
}

const BATCHED: Case = Case { batches: [2, 1], offset: 1, ..Case::new([9, 17, 5], [false, false]) };

#[test]
fn by_multiply_adds() {
    for (method, side) in [(Method::Plain, 8), (Method::Fma16, 16), (Method::Fma64, 64), (Method::Fma128, 128)] {
        let deep = Case::new([5, 8, 260], [false, true]);
        check_method::<F32>(method, &[&each_layout([side + 4, side - 3, 20])[..], &[BATCHED, deep]].concat());
    }
}

#[test]
fn halves_by_multiply_adds() {
    check_method::<F16>(Method::Fma64, &[BATCHED]);
    check_method::<Bf16>(Method::Fma64, &each_layout([68, 12, 36]));
}

#[test]
fn by_warps() {
    check_method::<Bf16>(
        Method::Warps,
        &[Case::new([136, 120, 24], [true, false]), Case::new([8, 9, 136], [false, true])],
    );
    check_method::<F16>(Method::Warps, &[BATCHED]);
    check_method::<Tf32>(Method::Warps, &[Case::new([70, 75, 40], [true, false])]);
}

#[test]
fn by_warpgroups() {
    check_method::<Bf16>(Method::Groups64, &[Case::new([72, 120, 72], [true, false])]);
    check_method::<Tf32>(Method::Groups64, &[Case::new([70, 75, 20], [false, false])]);
    check_method::<F16>(Method::Groups64, &[BATCHED, Case::new([300, 40, 40], [false, true])]);
}

/// A cluster takes part after part of these, and keeps the right factor's tiles. Its stores hold up its arrivals.
#[test]
fn tall_products_by_warpgroups() {
    on_each_device(|device| {
        let plan = Some(Plan { method: Method::Groups64, splits: 1 });
        if device.kind() == DeviceKind::Cpu {
            return Case::new([2310, 8, 8], [false, true]).check::<Bf16>(device, plan);
        }
        if !device.capabilities().has_tensor_maps {
            return Ok(());
        }
        for sizes in [[150_001, 8, 40], [70_001, 5, 128], [70_001, 8, 136]] {
            Case::new(sizes, [false, true]).check::<Bf16>(device, plan)?;
        }
        let (ones, mut out) = (device.upload(&vec![bf16::ONE; 750_000 * 64])?, device.zeros(750_000 * 64)?);
        for columns in [64, 128, 256] {
            let (a, b) = (ones.slice(..ones.len() / columns * 64), ones.slice(..columns * 64));
            for _ in 0..300 {
                matmul(device, Matrix::new(&a, a.len() / 64, 64), Matrix::new(&b, 64, columns), &mut out)?;
            }
            assert!(out.to_vec()?.iter().all(|sum| sum.to_f32() == 64.0));
        }
        Ok(())
    });
}

#[test]
fn by_wide_warpgroups() {
    check_method::<Bf16>(Method::Groups256, &[Case::new([200, 248, 24], [false, true])]);
    check_method::<F16>(Method::Groups192, &[Case::new([130, 200, 16], [false, false])]);
    for method in [Method::Groups192, Method::Groups256] {
        check_method::<Bf16>(method, &[]);
        check_method::<F16>(method, &[]);
        check_method::<Tf32>(method, &[]);
    }
}

#[test]
fn the_chosen_plan_at_any_shape() {
    on_each_device(|device| {
        for sizes in [[0, 4, 4], [4, 0, 4], [4, 4, 0], [1, 1, 3000], [300, 1, 2], [30, 31, 33]] {
            Case::new(sizes, [false, false]).check::<F32>(device, None)?;
        }
        Case::new([3, 7, 9], [true, true]).check::<Bf16>(device, None)
    });
    if let Some(gpu) = gpu_toolkit::gpu() {
        Case { batches: [65_536; 2], ..Case::new([1, 1, 1], [false, false]) }.check::<Bf16>(&gpu, None).unwrap();
    }
}

#[test]
fn f32_keeps_its_bits_unless_tf32_is_asked_for() {
    on_each_device(|device| {
        let (fine, one, mut out) = (device.upload(&[1.0 + 2f32.powi(-20)])?, device.upload(&[1.0])?, device.zeros(1)?);
        let (a, b) = (Matrix::new(&fine, 1, 1), Matrix::new(&one, 1, 1));
        matmul(device, a, b, &mut out)?;
        assert_eq!(out.to_vec()?, fine.to_vec()?);
        matmul_by::<Tf32>(device, Plan { method: Method::Warps, splits: 1 }, a, b, one.slice(..0), &mut out)?;
        assert_eq!(out.to_vec()?, [1.0]);
        Ok(())
    });
}

#[device]
mod ours {
    use gpu_kernels::nn::matmul::{Epilogue, Position};

    use super::*;

    pub struct Gated;

    impl Epilogue<bf16> for Gated {
        fn apply(sum: f32, at: Position, gates: &[bf16]) -> f32 {
            Relu::apply(sum) * gates[at.column].to_f32() + (at.batch * 100 + at.row) as f32
        }
    }
}

matmul_kernels!(GatedProduct = <bf16, ours::Gated>);

#[test]
fn an_epilogue_of_our_own_runs_and_fails_cleanly() {
    on_each_device(|device| {
        let case = Case { batches: [2, 1], ..Case::new([6, 12, 8], [false, false]) };
        let [a, b, gates] = [96, 96, 12].map(|len| Data::<bf16>::random(device, len, 0, -1.0..1.0));
        let sums = case.product(&a.exact, &b.exact);
        let expected = (0..144).map(|i| sums[i].max(0.0) * gates.exact[i % 12] + (i / 72 * 100 + i / 12 % 6) as f64);
        let (a, b, mut out) = (Matrix::new(&a, 6, 8), Matrix::new(&b, 8, 12), Data::poisoned(device, 144, 0));
        matmul_with::<GatedProduct>(device, a, b, gates.as_view().slice(..11), &mut out)?;
        assert!(refusal(device.wait()).contains("tests/networks/matmul.rs"));
        matmul_with::<GatedProduct>(device, a, b, &gates, &mut out)?;
        out.assert_close(&Vec::from_iter(expected), 1e-6, case);
        Ok(())
    });
}

#[test]
fn shapes_that_do_not_fit_are_refused() {
    let device = &Device::cpu();
    let (x, mut out) = (device.zeros::<f32>(12).unwrap(), device.zeros(18).unwrap());
    let (wide, tall) = (Matrix::new(&x, 3, 4), Matrix::new(&x, 4, 3));
    assert!(refusal(matmul(device, wide, wide, &mut out)).contains("has 3 rows, and `a` has 4 columns"));
    assert!(refusal(matmul(device, wide, tall, out.slice_mut(..10))).contains("`out`"));
    assert!(refusal(matmul(device, wide, tall, out.slice_mut(..0))).contains("has 0 elements, and needs 9"));
    assert!(refusal(matmul(device, Matrix::new(&x, 3, 5), Matrix::new(&x, 5, 3), &mut out)).contains("needs 30"));
    assert!(refusal(matmul_bias(device, wide, tall, &x, &mut out)).contains("`bias`"));
    assert!(refusal(matmul(device, Matrix::new(&x, usize::MAX, 4), tall, &mut out)).contains("`out`"));
}
