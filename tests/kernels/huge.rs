//! More than 2^32 elements, on a GPU with room for them.

use gpu_kernels::*;
use gpu_runtime::Result;
use gpu_runtime::prelude::*;

const LEN: usize = (1 << 32) + 12_345;
const NEEDED_BYTES: usize = 56 << 30;

#[kernel]
fn count_descents(x: &[u32], count: &[Atomic<u64>]) {
    for i in grid(x.len() - 1) {
        if x[i] > x[i + 1] {
            count[0].fetch_add(1);
        }
    }
}

#[test]
fn past_32_bits_of_index() -> Result<()> {
    let Some(gpu) = &gpu_toolkit::gpu() else { return Ok(()) };
    if gpu.memory()?.free_bytes < NEEDED_BYTES {
        eprintln!("this GPU has too little memory for 2^32 elements: skipped");
        return Ok(());
    }
    let (mut x, mut out) = (gpu.scratch::<u32>(LEN)?, gpu.scratch::<u32>(LEN)?);
    let (mut totals, mut count) = (gpu.zeros::<u32>(2)?, gpu.zeros::<u64>(1)?);
    fill(gpu, 3, &mut x)?;
    fill(gpu, 4, x.slice_mut(LEN - 2..))?;
    inclusive_sum(gpu, &x, &mut out)?;
    assert_eq!(out.slice(LEN - 1..).to_vec()?, [(3 * LEN + 2) as u32]);
    argmax(gpu, &x, &mut count)?;
    assert_eq!(count.to_vec()?, [LEN as u64 - 2]);
    let mut bins = gpu.zeros(5)?;
    bincount(gpu, &x, &mut bins)?;
    assert_eq!(bins.to_vec()?, [0, 0, 0, LEN as u64 - 2, 2]);
    select(gpu, Between { low: 3, high: 5 }, x.slice(1..), out.slice_mut(..LEN - 1), &mut count)?;
    assert_eq!((count.to_vec()?, out.slice(LEN - 4..LEN - 1).to_vec()?), (vec![LEN as u64 - 1], vec![3, 4, 4]));

    random::bits(gpu, 1, 2, &mut x)?;
    sort(gpu, &x, &mut out)?;
    gpu.fill(&mut count, 0)?;
    count_descents(gpu, &out, &mut count)?;
    sum(gpu, &x, totals.slice_mut(..1))?;
    sum(gpu, &out, totals.slice_mut(1..))?;
    let totals = totals.to_vec()?;
    assert_eq!((count.to_vec()?[0], totals[0]), (0, totals[1]));
    Ok(())
}
