use gpu_runtime::prelude::*;

graph! { NoLength(x: &[f32]) {} }
graph! { NoCall(x: [f32; n]) { x; } }
graph! { TwoInAChain(x: [f32; n]) { f(x) -> (a, b) |> g; } }
graph! { NoPinToCopyALength() { produce(1.0) -> values; } }
graph! { RunTimeLength(x: [f32; count], count: usize) {} }
graph! { OtherAttribute(x: [f32; n]) { #[inline] f(x); } }

fn main() {}
