//! Repetition, by count and while a flag holds.

use gpu_runtime::prelude::*;
use gpu_runtime::{DeviceKind, Error, Result};

use crate::kernels::*;
use crate::{launches, settings};

/// All its blocks run at once, which a loop on a GPU does not allow.
#[kernel]
fn reverse_in_place(spare: &mut [f32], x: &mut [f32]) {
    for i in grid(x.len()) {
        spare[i] = x[i] + 1.0;
    }
    grid::sync();
    for i in grid(x.len()) {
        x[i] = spare[x.len() - 1 - i];
    }
}

graph! {
    Cooperating(mut x: [f32; n], turns: usize) {
        scratch spare: [f32; n];
        repeat turns { reverse_in_place(&mut spare, &mut x); }
    }

    Counted(mut x: [f32; n], amount: f32, const times: usize) {
        repeat times {
            x |> offset(amount) |> rotate -> x;
        }
    }

    Nested(mut x: [f32; 1], outer: usize, inner: usize) {
        repeat outer {
            repeat inner { offset(x, 1.0) -> next; next -> x; }
            repeat 2 { double::<f32>(x) -> next; next -> x; }
        }
    }

    Grow(mut x: [f32; 1], goal: f32, limit: f32) -> (turns: [f32; 1]) {
        let more: [u32; 1];
        is_below(x, goal) -> more;
        while more {
            let fresh: [f32; 1];
            offset(fresh, 1.0) -> increment;
            accumulate(increment, &mut fresh);
            accumulate(fresh, &mut turns);
            x |> double::<f32> |> check(limit) -> x;
            is_below(x, goal) -> more;
        }
    }
}

#[test]
fn a_count_is_unrolled_or_counted_to_the_same_end() -> Result<()> {
    for (gpu, optimize) in settings() {
        for times in [0, 1, 4, 601] {
            let (mut graph, mut x) = (Counted::build_with(&gpu, optimize, 3, times)?, gpu.upload(&[0.0, 1.0, 2.0])?);
            graph.run(&mut x, 1.0)?;
            graph.run(&mut x, 2.0)?;
            let expected = [0, 1, 2].map(|index| ((index + 2 * times) % 3 + 3 * times) as f32);
            assert_eq!(x.to_vec()?, expected, "{times} times, {optimize} on {gpu}");
            let is_loop = launches(&graph).contains(&"repeat".into());
            assert_eq!(is_loop, times > 4 || optimize == Optimize::None);
        }
    }
    Ok(())
}

#[test]
fn counts_can_be_scalars_and_loops_can_nest() -> Result<()> {
    for (gpu, optimize) in settings() {
        let mut graph = Nested::build_with(&gpu, optimize)?;
        for (outer, inner) in [(2, 3), (0, 5), (3, 0), (1, 1)] {
            let mut x = gpu.upload(&[1.0])?;
            graph.run(&mut x, outer, inner)?;
            assert_eq!(x.to_vec()?, [(0..outer).fold(1.0, |x, _| (x + inner as f32) * 4.0)], "{optimize} on {gpu}");
        }
    }
    Ok(())
}

#[test]
fn a_flag_ends_a_loop_and_so_does_a_failure() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut turns) = (Grow::build_with(&gpu, optimize)?, gpu.zeros(1)?);
        let is_on_gpu = matches!(gpu.kind(), DeviceKind::Cuda(_));
        assert!(graph.explain().launches.iter().all(|launch| launch.is_replayed == is_on_gpu));
        let mut grow = |goal, limit| {
            let mut x = gpu.upload(&[1.0])?;
            graph.run(&mut x, goal, limit, &mut turns)?;
            Ok((x.to_vec()?[0], turns.to_vec()?[0]))
        };
        assert_eq!(grow(1000.0, 1e9)?, (1024.0, 10.0), "{optimize} on {gpu}");
        assert_eq!(grow(0.5, 1e9)?, (1.0, 0.0), "{optimize} on {gpu}");
        assert!(matches!(grow(1000.0, 50.0), Err(Error::KernelFailed { kernel: "check", .. })), "{optimize} on {gpu}");
        assert_eq!(grow(5.0, 1e9)?, (8.0, 3.0), "{optimize} on {gpu}");
    }
    Ok(())
}

#[test]
fn the_host_drives_a_loop_of_cooperative_launches() -> Result<()> {
    for (gpu, optimize) in settings() {
        let (mut graph, mut x) = (Cooperating::build_with(&gpu, optimize, 2)?, gpu.upload(&[10.0, 20.0])?);
        graph.run(&mut x, 3)?;
        assert_eq!(x.to_vec()?, [23.0, 13.0], "{optimize} on {gpu}");
        assert!(graph.explain().launches.iter().all(|launch| launch.name != "repeat" || !launch.is_replayed));
    }
    Ok(())
}

#[test]
fn unrolled_turns_share_their_memory() -> Result<()> {
    assert_eq!(Counted::build_with(&Device::cpu(), Optimize::Speed, 1024, 100)?.explain().arena_bytes, 4096);
    Ok(())
}

#[test]
fn misuse_is_refused() -> Result<()> {
    let builder = GraphBuilder::new(&Device::cpu(), "g");
    let (flags, mut escaped) = (builder.in_place::<u32>("flags", 2)?, None);
    let text = |outcome: Result<()>| outcome.unwrap_err().to_string();
    assert!(text(builder.flag(&flags).map(drop)).contains("has 2 elements, and must have 1"));
    assert!(text(builder.repeat_while(builder.flag(flags.slice(1..))?, || Ok(()))).contains("could never end"));
    assert!(text(builder.repeat(2, || builder.output::<u8>("out", 1).map(drop))).contains("outside loops"));
    builder.repeat(2, || builder.intermediate::<f32>("local", 1).map(|local| escaped = Some(local)))?;
    assert!(text(iota(&builder, escaped.unwrap())).contains("was declared inside a loop"));
    Ok(())
}
