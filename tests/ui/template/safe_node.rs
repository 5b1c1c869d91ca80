use gpu_runtime::prelude::*;

ptx! {
    node example() {
        launch {}
    }
}

fn main() {}
