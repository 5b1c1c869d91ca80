//! The compiler's side of fusion. The tests of graphs run what it makes.

use gpu_compiler::fusion::{Argument, Facts, Group, Member};
use gpu_runtime::__private::Instance;
use gpu_runtime::prelude::*;

#[kernel]
fn scale(x: &[f32], by: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = by * x[i];
    }
}

#[kernel]
fn shift(x: &[f32], out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = x[(i + 1) % x.len()];
    }
}

fn member<K: Instance>(arguments: &[Argument]) -> Member {
    let kernel = &K::COMPILED.general;
    Member::new(kernel.embedded[0], arguments, 5, kernel.sites.len() as u32).unwrap()
}

fn buffer(id: usize) -> Argument<'static> {
    Argument::Buffer { id, len: 5000 }
}

#[test]
fn a_private_buffer_stays_in_registers() {
    let mut group = Group::new(member::<scale>(&[buffer(0), Argument::Scalar(None), buffer(1)]));
    assert!(group.add(member::<scale>(&[buffer(1), Argument::Scalar(Some(&3f32.to_le_bytes())), buffer(2)])).is_ok());
    let fused = group.compile(&|buffer| Facts { is_private: buffer == 1, is_aligned: false });
    assert_eq!((fused.shape, fused.arguments.len()), (Some((5, 256)), 4));
    assert_eq!(["ld.global.nc.v4", "st.global.v4", ".local"].map(|text| fused.ptx.matches(text).count()), [1, 1, 0]);
}

#[test]
fn a_neighbours_element_is_not_fused() {
    let mut group = Group::new(member::<scale>(&[buffer(0), Argument::Scalar(None), buffer(1)]));
    let reason = group.add(member::<shift>(&[buffer(1), buffer(2)])).unwrap_err();
    assert!(reason.contains("another iteration writes"));
    assert!(group.add(member::<shift>(&[buffer(0), buffer(2)])).is_ok());
}
