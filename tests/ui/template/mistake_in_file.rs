use gpu_runtime::prelude::*;

ptx! {
    unsafe node example() {
        ptx file "mistake.ptx";
        kernel run;
        launch { run<<<1, 1>>>; }
    }
}

fn main() {}
