//! Template nodes in graphs.

use gpu_runtime::Result;
use gpu_runtime::prelude::*;

use crate::kernels::*;
use crate::{launches, settings};

ptx! {
    /// `sum = a + b`, by way of a pin of the node's own.
    pub unsafe node add(a: &[f32; 8], b: &[f32; 8], sum: &mut [f32; 8]) {
        let staged: [f32; 8];
        kernel first {
            .reg .b32 %thread;
            .reg .b64 %at;
            .reg .f32 %a, %b;
            ld.param.u64 %at, [pins];
            mov.u32 %thread, %tid.x;
            mad.wide.u32 %at, %thread, 4, %at;
            ld.global.f32 %a, [%at + pin_offset(a)];
            ld.global.f32 %b, [%at + pin_offset(b)];
            add.rn.f32 %a, %a, %b;
            st.global.f32 [%at + pin_offset(staged)], %a;
        }
        kernel second {
            .reg .b32 %thread, %value;
            .reg .b64 %at;
            ld.param.u64 %at, [pins];
            mov.u32 %thread, %tid.x;
            mad.wide.u32 %at, %thread, 4, %at;
            ld.global.b32 %value, [%at + pin_offset(staged)];
            st.global.b32 [%at + @(pin_offset(sum) + 0)], %value;
        }
        launch { first<<<1, 8>>>; second<<<1, 8>>>; }
    }

    /// Counts its calls in a variable of its module.
    unsafe node ticket(out: &mut u32) {
        ptx { .global .u32 issued; }
        kernel run {
            .reg .b32 %value;
            .reg .b64 %at;
            ld.param.u64 %at, [pins];
            atom.global.add.u32 %value, [issued], 1;
            st.global.u32 [%at + pin_offset(out)], %value;
        }
        launch { run<<<1, 1>>>; }
    }

    unsafe node negate(x: &[f32; 8], out: &mut [f32; 8]) {
        cuda r#"
            @(kernel run) {
                ((float*)(pins + pin_offset(out)))[threadIdx.x] = -((float*)(pins + pin_offset(x)))[threadIdx.x];
            }
        "#;
        kernel run;
        launch { run<<<1, 8>>>; }
    }

    unsafe node wants_alignment(data: &mut [f32]) {
        kernel run(#[ptr(global, align = 16)] data: &mut [f32]) { ret; }
        launch { run<<<1, 1>>>(data); }
    }
}

graph! {
    Inside() -> (out: [f32; 8]) {
        iota() -> ramp: [_; 8];
        add(ramp, ramp) -> twice;
        add(twice, ramp) -> thrice;
        add(twice, thrice) |> squares -> out;
    }

    InC() -> (out: [f32; 8]) {
        iota() -> ramp: [_; 8];
        ramp |> negate |> offset(9.0) |> negate |> offset(0.0) -> out;
    }

    AtTheBorder(x: [f32; 9]) -> (out: [f32; 8]) {
        squares(x) -> squared;
        add(x.slice(..8), squared.slice(1..)) -> both: [_; 8];
        add(both, both) -> out;
    }

    Tickets() -> (out: [u32; 2]) {
        ticket() -> first: [_; 1];
        ticket() -> _: [_; 1];
        ticket(out.slice_mut(1..));
        Launcher::copy(first, out.slice_mut(..1));
    }

    Aligned(mut x: [f32; n]) { wants_alignment(&mut x); }
}

fn copies(graph: &gpu_runtime::Graph) -> usize {
    graph.explain().launches.iter().filter(|launch| launch.name == "copy").count()
}

#[test]
fn pins_of_the_graph_are_linked_without_copies() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut out) = (Inside::build_with(&gpu, optimize)?, gpu.zeros(8)?);
        graph.run(&mut out)?;
        assert_eq!(out.to_vec()?, [0, 1, 2, 3, 4, 5, 6, 7].map(|i: u8| 25.0 * f32::from(i * i)), "{optimize} on {gpu}");
        assert_eq!(copies(&graph), if optimize == Optimize::None { 12 } else { 0 }, "{:?}", launches(&graph));
    }
    Ok(())
}

#[test]
fn cuda_c_is_linked_too() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut out) = match InC::build_with(&gpu, optimize) {
            Err(error) if error.to_string().contains("needs NVRTC") && gpu_toolkit::gpu().is_none() => {
                eprintln!("NVRTC is not installed, so CUDA C did not run");
                return Ok(());
            }
            built => (built?, gpu.zeros(8)?),
        };
        graph.run(&mut out)?;
        assert_eq!(out.to_vec()?, [-9.0, -8.0, -7.0, -6.0, -5.0, -4.0, -3.0, -2.0], "{optimize} on {gpu}");
        assert_eq!(copies(&graph), if optimize == Optimize::None { 6 } else { 0 });
    }
    Ok(())
}

#[test]
fn pins_too_far_apart_for_an_offset_are_copied() -> Result<()> {
    let Some(gpu) = gpu_toolkit::gpu() else { return Ok(()) };
    let builder = GraphBuilder::new(&gpu, "far");
    let (mut out, mut large) = (builder.output::<f32>("out", 8)?, builder.intermediate("large", 1 << 30)?);
    builder.fill(&mut large, 1.5)?;
    add(&builder, large.slice(..8), large.slice((1 << 30) - 64..).slice(..8), &mut out)?;
    let (mut graph, mut out) = (builder.build()?, gpu.zeros::<f32>(8)?);
    graph.run(&[gpu_runtime::Argument::view_mut(out.as_view_mut())])?;
    assert_eq!((out.to_vec()?, copies(&graph)), (vec![3.0; 8], 4));
    Ok(())
}

#[test]
fn arguments_and_unaligned_pins_are_copied() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut out) = (AtTheBorder::build_with(&gpu, optimize)?, gpu.zeros(8)?);
        graph.run(gpu.upload(&[1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 3.0])?, &mut out)?;
        assert_eq!(out.to_vec()?, [4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 4.0, 20.0], "{optimize} on {gpu}");
        assert_eq!(copies(&graph), if optimize == Optimize::None { 8 } else { 4 });
    }
    Ok(())
}

#[test]
fn a_template_with_variables_keeps_its_module_and_its_order() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut before, mut out) = (gpu.zeros(1)?, gpu.zeros(2)?);
        ticket(&gpu, &mut before)?;
        Tickets::build_with(&gpu, optimize)?.run(&mut out)?;
        let before = before.to_vec()?[0];
        assert_eq!(out.to_vec()?, [before + 1, before + 3], "{optimize} on {gpu}");
    }
    Ok(())
}

#[test]
fn a_run_is_held_to_the_alignment_that_a_template_asks_for() -> Result<()> {
    let gpu = Device::simulator();
    let (mut graph, mut x) = (Aligned::build(&gpu, 4)?, gpu.zeros(8)?);
    graph.run(x.slice_mut(4..))?;
    let error = graph.run(x.slice_mut(1..5)).unwrap_err();
    assert_eq!(
        error.to_string(),
        "argument `x` of `Aligned` starts at byte 4 of its buffer, and must be aligned to 16"
    );
    gpu.wait()
}
