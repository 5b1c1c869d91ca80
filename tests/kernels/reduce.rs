use gpu_kernels::sum;

#[test]
fn sums_are_exact_on_small_integers() -> gpu_runtime::Result<()> {
    for device in gpu_toolkit::devices() {
        for len in [0, 1, 1023, 5000] {
            let (x, mut out) = (Vec::from_iter((0..len).map(|i| (i % 7) as f32)), device.upload(&[9.0])?);
            sum(&device, device.upload(&x)?, &mut out)?;
            assert_eq!(out.to_vec()?, [x.iter().sum::<f32>()]);
        }
    }
    Ok(())
}
