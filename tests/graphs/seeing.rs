//! Explanations, profiles and pictures.

use gpu_kernels::sum;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;
use gpu_toolkit::devices;

use crate::kernels::*;

graph! {
    Block(x: [f32; n], scale: f32) -> (out: [f32; n]) {
        triad(x, x, scale) |> squares |> rotate -> out;
    }

    Model(x: [f32; n], scale: f32, turns: usize) -> (total: [f32; 1]) {
        state history: [f32; n];
        squares(x) -> _;
        Block(x, scale) -> features;
        repeat turns { accumulate(features, &mut history); }
        history |> tap(|_| ()) |> offset(1.0) |> sum -> total;
    }
}

#[test]
fn a_graph_explains_and_draws_itself() -> Result<()> {
    let graph = Model::build_with(&Device::simulator(), Optimize::Speed, 1000)?;
    for (text, expected) in
        [(graph.explain().to_string(), include_str!("model.txt")), (graph.to_dot(), include_str!("model.dot"))]
    {
        assert!(text.lines().eq(expected.lines()), "it is now:\n{text}");
    }
    Ok(())
}

#[test]
fn a_profile_is_one_run_with_the_time_of_each_launch() -> Result<()> {
    for gpu in devices() {
        let (mut graph, x, mut total) = (Model::build(&gpu, 1000)?, gpu.upload(&[1.0; 1000])?, gpu.zeros(1)?);
        let profile = graph.profile(&x, 1.0, 3, &mut total)?;
        assert_eq!(total.to_vec()?, [13_000.0], "on {gpu}");
        for launch in profile.kernels() {
            assert_eq!(launch.timing.map(|timing| timing.turns), Some(if launch.depth > 0 { 3 } else { 1 }));
            assert!(launch.gigabytes_per_second().is_some_and(|rate| rate > 0.0));
        }
        assert!(profile.to_string().contains("GB/s"));
        graph.run(&x, 1.0, 1, &mut total)?;
        assert_eq!(total.to_vec()?, [17_000.0], "on {gpu}");
    }
    Ok(())
}

/// The corners of each rectangle of an SVG.
fn rectangles(svg: &roxmltree::Document<'_>) -> Vec<[f64; 4]> {
    let corners = |rectangle: roxmltree::Node<'_, '_>| {
        let [x, y, width, height] =
            ["x", "y", "width", "height"].map(|name| rectangle.attribute(name).unwrap().parse::<f64>().unwrap());
        [x, y, x + width, y + height]
    };
    svg.descendants().filter(|node| node.has_tag_name("rect")).map(corners).collect()
}

#[test]
fn shapes_lie_inside_their_boxes_and_apart_from_each_other() -> Result<()> {
    let text = Model::build_with(&Device::simulator(), Optimize::Speed, 1000)?.to_svg()?;
    let all = rectangles(&roxmltree::Document::parse(&text).unwrap());
    let holds = |a: &[f64; 4], b: &[f64; 4]| a[0] < b[0] && a[1] < b[1] && b[2] < a[2] && b[3] < a[3];
    let is_apart = |a: &[f64; 4], b: &[f64; 4]| a[2] < b[0] || b[2] < a[0] || a[3] < b[1] || b[3] < a[1];
    for (index, later) in all.iter().enumerate().skip(1) {
        assert!(
            holds(&all[0], later) && all[..index].iter().all(|it| holds(it, later) || is_apart(it, later)),
            "{later:?}"
        );
    }
    assert!(all.iter().filter(|outer| all.iter().any(|inner| holds(outer, inner))).count() >= 3);
    Ok(())
}

#[test]
fn odd_names_stay_text() -> Result<()> {
    const ODD: &str = "</text><a href='x'>&amp; \"]; \\N 名\u{1}";
    let builder = GraphBuilder::new(&Device::cpu(), ODD);
    let mut out = builder.output(ODD, 1)?;
    builder.subgraph(ODD, Options::new(), || builder.node(ODD, Options::new(), || iota(&builder, &mut out)))?;
    let graph = builder.build()?;
    let (svg, shown) = (graph.to_svg()?, ODD.replace('\u{1}', "\u{fffd}"));
    let svg = roxmltree::Document::parse(&svg).unwrap();
    assert_eq!(svg.descendants().filter(|node| node.is_text() && node.text().unwrap().starts_with(&shown)).count(), 4);
    assert_eq!(graph.to_dot().matches(r#"label="</text><a href='x'>&amp;amp; \"]; \\N 名"#).count(), 4);
    Ok(())
}

#[test]
fn an_empty_graph_draws_and_a_huge_one_is_refused() -> Result<()> {
    assert!(GraphBuilder::new(&Device::cpu(), "empty").build()?.to_svg()?.contains(">empty<"));
    let builder = GraphBuilder::new(&Device::cpu(), "huge");
    let mut out = builder.output("out", 1)?;
    (0..1000).try_for_each(|_| iota(&builder, &mut out))?;
    assert!(builder.build()?.to_svg().unwrap_err().to_string().contains("at most 1000 shapes"));
    Ok(())
}
