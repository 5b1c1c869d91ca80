use gpu_runtime::prelude::*;

graph! {
    Bad(mut flag: [f32; 1], turns: u8) {
        while flag {}
        repeat turns {}
    }
}

fn main() {}
