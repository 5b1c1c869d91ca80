//! Building a graph, and giving it arguments.

use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Error, Result};
use gpu_toolkit::devices;

use crate::kernels::triad;

/// Several kernels as one function: `x` becomes `4 * x`.
fn quadruple(launcher: impl Launcher, mut x: impl AsViewMut<f32>) -> Result<()> {
    let mut twice = launcher.scratch(x.as_view().len())?;
    triad(launcher, &x, &x, 1.0, &mut twice)?;
    triad(launcher, &twice, &twice, 1.0, &mut x)
}

graph! {
    Diamond(x: [f32; n], y: [f32; n], scale: f32) -> (out: [f32; n]) {
        triad(x, y, scale) -> left: [f32; n];
        triad(y, x, 10.0) -> right: [f32; n];
        quadruple(&mut right);
        triad(left, right, scale) -> out;
    }

    Table(mut x: [f32; rows * columns]) -> (triad: [f32; columns]) {
        quadruple(&mut x);
        triad(x.slice(..columns), x.slice(columns..), rows as f32) -> triad;
    }
}

#[test]
fn a_graph_takes_new_buffers_and_scalars() -> Result<()> {
    for gpu in devices() {
        let mut diamond = Diamond::build(&gpu, 2)?;
        let (x, y) = (gpu.upload(&[1.0, 2.0, 3.0])?, gpu.upload(&[4.0, 5.0])?);
        let (mut first, mut second) = (gpu.zeros(2)?, gpu.zeros(2)?);
        for _ in 0..3 {
            diamond.run(x.slice(..2), &y, 0.5, &mut first)?;
            diamond.run(x.slice(1..), &y, 2.0, &mut second)?;
            assert_eq!((first.to_vec()?, second.to_vec()?), (vec![31.0, 54.5], vec![202.0, 293.0]), "on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn sizes_are_parameters_and_inputs_can_change_in_place() -> Result<()> {
    for gpu in devices() {
        let (mut x, mut out) = (gpu.upload(&[1.0, 2.0, 3.0, 4.0])?, gpu.zeros(2)?);
        Table::build(&gpu, 2, 2)?.run(&mut x, &mut out)?;
        assert_eq!((x.to_vec()?, out.to_vec()?), (vec![4.0, 8.0, 12.0, 16.0], vec![28.0, 40.0]), "on {gpu}");
        let error = Table::build(&gpu, usize::MAX, 2).unwrap_err();
        assert_eq!(error.to_string(), "argument `x` of `Table` has a length that overflows or divides by zero");
    }
    Ok(())
}

#[test]
fn pins_start_each_run_at_zero() -> Result<()> {
    for gpu in devices() {
        let builder = GraphBuilder::new(&gpu, "zeros");
        let (mut out, _untouched) = (builder.output::<f32>("out", 3)?, builder.output::<u8>("untouched", 2)?);
        let mut middle = builder.intermediate::<f32>("middle", 2)?;
        builder.fill(middle.slice_mut(..1), 1.0)?;
        quadruple(&builder, &mut middle)?;
        builder.copy(&middle, out.slice_mut(1..))?;
        builder.fill(&mut middle, 5.0)?;
        let mut graph = builder.build()?;
        let mut kept = Vec::new();
        for _ in 0..2 {
            let (mut out, mut untouched) = (gpu.upload(&[9.0f32; 3])?, gpu.upload(&[9u8; 2])?);
            graph.run(&[Argument::view_mut(out.as_view_mut()), Argument::view_mut(untouched.as_view_mut())])?;
            assert_eq!((out.to_vec()?, untouched.to_vec()?), (vec![0.0, 4.0, 0.0], vec![0, 0]), "on {gpu}");
            kept.push((out, untouched));
        }
    }
    Ok(())
}

#[test]
fn a_failure_in_a_graph_is_reported_and_the_next_run_too() -> Result<()> {
    for gpu in devices() {
        let mut one_row = Table::build(&gpu, 1, 2)?;
        let (mut x, mut out) = (gpu.zeros(2)?, gpu.zeros(2)?);
        for _ in 0..2 {
            one_row.run(&mut x, &mut out)?;
            assert!(matches!(gpu.wait(), Err(Error::KernelFailed { kernel: "triad", .. })), "on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn misuse_names_the_pin() -> Result<()> {
    let gpu = Device::cpu();
    let (two, mut three) = (gpu.zeros::<f32>(2)?, gpu.zeros::<f32>(3)?);
    let text = |result: Result<()>| result.unwrap_err().to_string();
    assert_eq!(
        text(Diamond::build(&gpu, 2)?.run(&two, &two, 1.0, &mut three)),
        "argument `out` of `Diamond` has 3 elements, and the graph was built for 2"
    );

    let (builder, other) = (GraphBuilder::new(&gpu, "g"), GraphBuilder::new(&gpu, "h"));
    let (mut pin, foreign) = (builder.output::<f32>("out", 2)?, other.input::<f32>("x", 2)?);
    assert!(text(builder.copy(&two, &mut pin)).contains("is a buffer"));
    assert!(text(builder.copy(foreign, &mut pin)).contains("another graph"));
    assert!(text(gpu.copy(&two, &mut pin)).contains("is a graph's pin"));
    assert!(text(triad(&gpu, &two, &two, other.scalar("s"), &mut three)).contains("is a graph's scalar"));
    assert!(text(pin.to_vec().map(drop)).contains("is a graph's pin"));

    let mut graph = builder.build()?;
    assert!(text(graph.run(&[])).contains("takes 1 arguments, not 0"));
    assert!(text(graph.run(&[Argument::view(two.as_view())])).contains("must be mutable"));
    assert!(text(graph.run(&[Argument::view_mut(gpu.zeros::<u32>(2)?.as_view_mut())])).contains("of `f32`, not `u32`"));
    Ok(())
}
