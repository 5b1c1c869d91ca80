use gpu_runtime::graph::HostArgument;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Instance};

#[kernel(for T in [u64])]
fn touch<T: Copy>(_: &mut [T]) {}

impl Instance for touch<u8> {
    const COMPILED: &'static gpu_runtime::__private::Compiled = <touch<u64> as Instance>::COMPILED;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[bytemuck(crate = "gpu_runtime::bytemuck")]
#[repr(C)]
struct Byte(u8);

impl Element for Byte {
    const PTX_NAME: &'static str = "u64";
    const C_NAME: &'static str = "long long";
}

struct Two;

impl HostArgument for Two {
    type Form = <bool as HostArgument>::Form;

    fn as_argument(&mut self) -> Argument<'_> {
        Argument::scalar(&2u8)
    }
}

fn main() {}
