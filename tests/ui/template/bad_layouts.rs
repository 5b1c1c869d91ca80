use gpu_runtime::prelude::*;

#[derive(Layout)]
struct Named {
    name: String,
}

#[derive(Layout)]
#[layout(align = 24)]
struct Odd(u8);

#[derive(Layout)]
enum Choice {
    First,
}

fn main() {}
