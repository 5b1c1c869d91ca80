//! Each form of node and pin, by `graph!` and by the builder.

use std::ops::Add;

use gpu_runtime::graph::PinKind;
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Error, Instance, Result};

use crate::kernels::*;
use crate::{launches, settings};

/// An option of the tests' own.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Gain(f32);

fn amplify(launcher: impl Launcher, x: impl AsView<f32>, out: impl AsViewMut<f32>) -> Result<()> {
    let Gain(gain) = launcher.option().unwrap_or(Gain(1.0));
    triad(launcher, &x, &x, gain - 1.0, out)
}

graph! {
    Forms(x: [f32; n], scale: f32) -> (same: [f32; n], chained: [f32; n], joined: [f32; 2 * n]) {
        x -> same;
        iota() -> ramp: [_; n];
        signs(x) -> (positive, _);
        triad(positive, ramp, scale) |> squares |> offset(1.0) -> middle |> rotate -> chained;
        squares(middle, joined.slice_mut(..n));
        squares(ramp, joined.slice_mut(n..));
    }

    Quadruple<T: Pod + Add<Output = T>>(x: [T; n]) -> (out: [T; n]) where double<T>: Instance {
        x |> double::<T> |> double::<T> -> out;
    }

    Widths(a: [f64; n], b: [u16; 2]) -> (c: [f64; n], d: [u16; 2]) {
        Quadruple(a) -> c;
        Quadruple(b) -> d;
    }

    Running(x: [f32; n]) -> (so_far: [f32; n]) {
        state total: [f32; n];
        accumulate(x, &mut total);
        total -> so_far;
    }

    TwoRunning(x: [f32; n]) -> (out: [f32; n]) {
        x |> Running |> Running -> out;
    }

    FirstRow(table: [f32; rows * columns], bias: [f32; columns + 1], scale: f32) -> (out: [f32; columns]) {
        triad(table.slice(..columns), bias, scale) |> offset(rows as f32) -> out;
    }

    Prefix(x: [f32; whole * part]) -> (out: [f32; 1]) {
        offset(x, (10 * whole + part) as f32) -> out;
    }

    Sizes(table: [f32; n], bias: [f32; m], scale: f32) -> (a: [f32; 2], b: [f32; 1]) {
        layer: FirstRow(table, bias, scale) -> a;
        Prefix(2, n / 2, table) -> b;
    }

    Layers<const SQUARES: bool>(mut x: [f32; n], const depth: usize, const step: f32) {
        let half = step / 2.0;
        for layer in 0..depth {
            offset(x, half * layer as f32) -> shifted;
            if SQUARES { squares(shifted) -> x; } else { shifted -> x; }
        }
    }

    group Activations { hidden: [f32; n], first: [f32; 1] }

    Forward(x: [f32; n]) -> (out: [f32; n], saved: Activations(n)) {
        offset(x, 1.0) -> saved.hidden;
        squares(saved.hidden) -> out;
        saved.hidden.slice(..1) -> saved.first;
    }

    Backward(saved: Activations(n)) -> (gradient: [f32; n]) {
        triad(saved.hidden, saved.hidden, 1.0) -> gradient;
    }

    Both(x: [f32; n]) -> (gradient: [f32; n]) {
        Forward(x) -> (_, saved: Activations(n));
        Backward(saved) -> gradient;
    }

    #[with(Gain(2.0))]
    Stage(x: [f32; 1]) -> (out: [f32; 1]) {
        x |> amplify |> #[with(Gain(5.0), Keep(true))] fixed: amplify |> offset(0.0) -> out;
    }

    Stages(x: [f32; 1]) -> (out: [f32; 1]) {
        x |> Stage |> #[with(Gain(3.0))] Stage -> out;
    }

    Pair(x: [f32; n], scale: f32) -> (out: [f32; n]) {
        triad(x, x, scale) -> mixed;
        inner: Running(mixed) -> out;
    }
}

#[test]
fn wires_producers_chains_discards_and_fan_in() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut same, mut chained, mut joined) = (gpu.zeros(3)?, gpu.zeros(3)?, gpu.zeros(6)?);
        let x = gpu.upload(&[1.0, -2.0, 3.0])?;
        Forms::build_with(&gpu, optimize, 3)?.run(&x, 2.0, &mut same, &mut chained, &mut joined)?;
        assert_eq!((same.to_vec()?, chained.to_vec()?), (x.to_vec()?, vec![5.0, 50.0, 2.0]), "{optimize} on {gpu}");
        assert_eq!(joined.to_vec()?, [4.0, 25.0, 2500.0, 0.0, 1.0, 4.0], "{optimize} on {gpu}");
    }
    Ok(())
}

#[test]
fn widths_are_type_parameters() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut c, mut d, mut single) = (gpu.zeros(1)?, gpu.zeros(2)?, gpu.zeros(1)?);
        Widths::build_with(&gpu, optimize, 1)?.run(gpu.upload(&[0.1])?, gpu.upload(&[3, 0x4001])?, &mut c, &mut d)?;
        Quadruple::<f32>::build_with(&gpu, optimize, 1)?.run(gpu.upload(&[0.1])?, &mut single)?;
        assert_eq!(
            (c.to_vec()?, d.to_vec()?, single.to_vec()?),
            (vec![0.4], vec![12, 4], vec![0.4]),
            "{optimize} on {gpu}"
        );
    }
    Ok(())
}

#[test]
fn each_instance_keeps_its_own_state() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, x, mut out) = (TwoRunning::build_with(&gpu, optimize, 1)?, gpu.upload(&[1.0])?, gpu.zeros(1)?);
        let mut next = |graph: &mut TwoRunning| graph.run(&x, &mut out).and_then(|()| Ok(out.to_vec()?[0]));
        assert_eq!([next(&mut graph)?, next(&mut graph)?, next(&mut graph)?], [1.0, 3.0, 6.0], "{optimize} on {gpu}");
        assert_eq!(graph.pin::<f32>("Running/total")?.to_vec()?, [3.0]);
        graph.pin_mut("Running#2/total")?.copy_from_slice(&[100.0f32])?;
        assert_eq!(next(&mut graph)?, 104.0);
        graph.reset_state()?;
        assert_eq!(next(&mut graph)?, 1.0);
    }
    Ok(())
}

#[test]
fn a_nested_graph_works_its_sizes_out_and_checks_them() -> Result<()> {
    let gpu = Device::cpu();
    let (table, bias, mut a, mut b) =
        (gpu.upload(&[1.0; 6])?, gpu.upload(&[1.0, 2.0, 3.0])?, gpu.zeros(2)?, gpu.zeros(1)?);
    Sizes::build(&gpu, 6, 3)?.run(&table, &bias, 10.0, &mut a, &mut b)?;
    assert_eq!((a.to_vec()?, b.to_vec()?), (vec![14.0, 24.0], vec![24.0]));
    assert_eq!(
        Sizes::build(&gpu, 6, 4).unwrap_err().to_string(),
        "in node `Sizes/layer`: argument `bias` of `FirstRow` has 4 elements, and the pin has 3"
    );
    assert!(Sizes::build(&gpu, 7, 3).unwrap_err().to_string().contains("`table` of `FirstRow` has 7 elements"));
    Ok(())
}

#[test]
fn constants_shape_a_graph_when_it_is_built() -> Result<()> {
    for (gpu, optimize) in settings() {
        let mut x = gpu.upload(&[1.0])?;
        Layers::<true>::build_with(&gpu, optimize, 1, 3, 2.0)?.run(&mut x)?;
        assert_eq!(x.to_vec()?, [36.0], "{optimize} on {gpu}");
        Layers::<false>::build_with(&gpu, optimize, 1, 4, 2.0)?.run(&mut x)?;
        assert_eq!(x.to_vec()?, [42.0], "{optimize} on {gpu}");
    }
    Ok(())
}

#[test]
fn a_group_is_one_pin() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (x, mut out, mut saved) = (gpu.upload(&[1.0, 2.0])?, gpu.zeros(2)?, Activations::zeros(&gpu, 2)?);
        Forward::build_with(&gpu, optimize, 2)?.run(&x, &mut out, &mut saved)?;
        assert_eq!((out.to_vec()?, saved.first.to_vec()?), (vec![4.0, 9.0], vec![2.0]), "{optimize} on {gpu}");
        let mut backward = Backward::build_with(&gpu, optimize, 2)?;
        backward.run(&saved, &mut out)?;
        assert_eq!(out.to_vec()?, [4.0, 6.0], "{optimize} on {gpu}");
        let error = backward.run(&Activations::zeros(&gpu, 3)?, &mut out).unwrap_err();
        assert_eq!(
            error.to_string(),
            "argument `saved.hidden` of `Backward` has 3 elements, and the graph was built for 2"
        );

        let mut both = Both::build_with(&gpu, optimize, 2)?;
        both.run(gpu.upload(&[4.0, 5.0])?, &mut out)?;
        assert_eq!(out.to_vec()?, [10.0, 12.0], "{optimize} on {gpu}");
        let dropped: &[&str] = if optimize == Optimize::None { &[] } else { &["Forward/squares", "Forward/copy"] };
        assert_eq!(both.explain().dropped, dropped);
    }
    Ok(())
}

#[test]
fn options_are_inherited_and_nodes_have_paths() -> Result<()> {
    let gpu = Device::simulator();
    let (x, mut out) = (gpu.upload(&[1.0])?, gpu.zeros(1)?);
    let mut stages = Stages::build_with(&gpu, Optimize::Speed)?;
    stages.run(&x, &mut out)?;
    assert_eq!(out.to_vec()?, [2.0 * 5.0 * 3.0 * 5.0]);
    assert_eq!(stages.pin::<f32>("Stage/fixed_out")?.to_vec()?, [10.0]);
    Stages::build_with(&gpu, Options::new().with(Gain(7.0)))?.run(&x, &mut out)?;
    assert_eq!(out.to_vec()?, [7.0 * 5.0 * 3.0 * 5.0]);

    let second = stages.node("Stage#2")?;
    assert_eq!(
        second.children().map(|node| node.path()).collect::<Vec<_>>(),
        ["Stage#2/amplify", "Stage#2/fixed", "Stage#2/offset"]
    );
    assert_eq!((second.option(), stages.node("Stage/amplify")?.option()), (Some(&Gain(3.0)), Some(&Gain(2.0))));
    assert_eq!(stages.node("Stage#2/offset")?.launches(), [stages.explain().launches.len() - 1]);
    let text = |error: Error| error.to_string();
    assert!(text(stages.node("Stage/fixd").unwrap_err()).contains("is no node; it has `Stage/fixed`, "));
    assert!(text(stages.pin::<f32>("Stage/amplify_out").unwrap_err()).contains("give its node `Keep(true)`"));
    assert!(text(stages.pin::<u32>("Stage/fixed_out").unwrap_err()).contains("must be of `f32`"));
    Ok(())
}

#[test]
fn a_shape_is_an_option() -> Result<()> {
    let builder = GraphBuilder::new(&Device::cpu(), "shaped");
    let mut out = builder.output("out", 100_000)?;
    builder.node("few", Options::new().with(Shape::grid(3)), || iota(&builder, &mut out))?;
    assert_eq!(builder.build()?.explain().launches[0].shape, Some((3, 256)));
    Ok(())
}

#[test]
fn the_builder_gives_the_same_graph() -> Result<()> {
    for (gpu, optimize) in settings() {
        let builder = GraphBuilder::with_options(&gpu, "Pair", optimize);
        let (x, scale, mut out) = (builder.input("x", 5)?, builder.scalar("scale"), builder.output("out", 5)?);
        let mut mixed = builder.intermediate("mixed", 5)?;
        triad(&builder, x, x, scale, &mut mixed)?;
        builder.subgraph("inner", Options::new(), || {
            let mut total = builder.state("total", 5)?;
            accumulate(&builder, &mixed, &mut total)?;
            builder.copy(&total, &mut out)
        })?;
        let (by_hand, by_macro) = (builder.build()?, Pair::build_with(&gpu, optimize, 5)?);
        assert_eq!((by_hand.explain(), by_hand.to_dot()), (by_macro.explain(), by_macro.to_dot()));
    }
    Ok(())
}

#[test]
fn the_builder_nests_typed_graphs_and_groups() -> Result<()> {
    let gpu = Device::cpu();
    let builder = GraphBuilder::new(&gpu, "outer");
    let (mut saved, mut out) = (Activations::declare(&builder, PinKind::Input, "saved", 1)?, builder.output("out", 1)?);
    Backward(&builder, &saved, &mut out)?;
    assert!(iota(&builder, &mut saved.first).unwrap_err().to_string().contains("is an input"));
    let mut graph = builder.build()?;
    assert_eq!(launches(&graph), ["Backward/triad"]);
    let (three, mut out) = (gpu.upload(&[3.0f32])?, gpu.zeros::<f32>(1)?);
    graph.run(&[
        Argument::view(three.as_view()),
        Argument::view(three.as_view()),
        Argument::view_mut(out.as_view_mut()),
    ])?;
    assert_eq!(out.to_vec()?, [6.0]);
    Ok(())
}

#[test]
fn endless_nesting_is_refused() {
    fn nest(builder: &GraphBuilder) -> Result<()> {
        builder.subgraph("a", Options::new(), || nest(builder))
    }
    assert!(nest(&GraphBuilder::new(&Device::cpu(), "deep")).unwrap_err().to_string().ends_with("more than 64 deep"));
}

#[test]
fn a_macro_can_stamp_graphs_out() -> Result<()> {
    macro_rules! twice {
        ($name:ident, $element:ty, $len:expr, $node:path) => {
            graph! { $name(x: [$element; $len]) -> (out: [$element; $len]) { $node(x) |> $node -> out; } }
        };
    }
    twice!(Fourth, f32, n + 1, squares);
    let gpu = Device::cpu();
    let mut out = gpu.zeros(2)?;
    Fourth::build(&gpu, 1)?.run(gpu.upload(&[2.0, 3.0])?, &mut out)?;
    assert_eq!(out.to_vec()?, [16.0, 81.0]);
    Ok(())
}
