use gpu_runtime::prelude::*;
use gpu_runtime::template::Pin;
use gpu_runtime::{Error, Result};
use gpu_toolkit::devices;
use gpu_toolkit::fragments::warp_sum;

ptx! {
    /// `y += x`, one thread an element.
    unsafe node accumulate<T: Element, const N: usize>(x: &[T; N], #[pin(align = 64)] y: &mut [T; N]) {
        kernel add {
            .reg .b32 %index;
            .reg .b64 %at;
            .reg .b@(8 * size_of::<T>()) %a, %b;
            ld.param.u64 %at, [pins];
            mov.u32 %index, %tid.x;
            mad.wide.u32 %at, %index, @(size_of::<T>()), %at;
            ld.global.b@(8 * size_of::<T>()) %a, [%at + pin_offset(x)];
            ld.global.b@(8 * size_of::<T>()) %b, [%at + pin_offset(y)];
            add.@(type T) %a, %a, %b;
            st.global.b@(8 * size_of::<T>()) [%at + pin_offset(y)], %a;
        }
        launch { add<<<1, N>>>; }
    }

    fragment thread_index(index) {
        .reg .b32 %r<3>;
        mov.u32 %r0, %ctaid.x;
        mov.u32 %r1, %ntid.x;
        mov.u32 %r2, %tid.x;
        mad.lo.u32 %r0, %r0, %r1, %r2;
        cvt.u64.u32 @(index), %r0;
    }

    /// Scales `data` by `factor` `times` times, and then sums it through a pin of its own.
    unsafe node scale_and_sum(data: &mut [f32], factor: f32, times: u32, total: &mut f32) {
        let partial: [f32; 32];

        kernel scale(#[ptr(global, align = 8)] data: &mut [f32], factor: f32) .maxntid 256 {
            .reg .pred %past;
            .reg .b64 %r<3>;
            .reg .f32 %value, %factor;
            @(include thread_index(%r0));
            ld.param.u64 %r1, [data_len];
            setp.ge.u64 %past, %r0, %r1;
            @%past bra $done;
            ld.param.u64 %r2, [data];
            mad.lo.u64 %r2, %r0, 4, %r2;
            ld.param.f32 %factor, [factor];
            ld.global.f32 %value, [%r2];
            mul.rn.f32 %value, %value, %factor;
            st.global.f32 [%r2], %value;
        $done:
        }

        kernel gather(data: &[f32]) {
            .reg .pred %more;
            .reg .b64 %index, %len, %at;
            .reg .f32 %sum, %value;
            mov.f32 %sum, 0f00000000;
            ld.param.u64 %len, [data_len];
            @(include thread_index(%index));
        next:
            setp.lt.u64 %more, %index, %len;
            ld.param.u64 %at, [data];
            mad.lo.u64 %at, %index, 4, %at;
            @%more ld.global.f32 %value, [%at];
            @%more add.rn.f32 %sum, %sum, %value;
            add.u64 %index, %index, 32;
            @%more bra next;
            @(include thread_index(%index));
            ld.param.u64 %at, [pins];
            mad.lo.u64 %at, %index, 4, %at;
            st.global.f32 [%at + pin_offset(partial)], %sum;
        }

        kernel finish() {
            .reg .pred %first;
            .reg .b64 %index, %pins;
            // The fragment has a register of this name too.
            .reg .f32 %other;
            @(include thread_index(%index));
            setp.eq.u64 %first, %index, 0;
            ld.param.u64 %pins, [pins];
            mad.lo.u64 %index, %index, 4, %pins;
            ld.global.f32 %other, [%index + pin_offset(partial)];
            @(include warp_sum(%other, 32));
            @%first st.global.f32 [%pins + pin_offset(total)], %other;
        }

        launch {
            require(times < 100, "too many times")?;
            for _ in 0..times {
                scale<<<data.len().div_ceil(256), 256>>>(data, factor);
            }
            gather<<<1, 32>>>(data);
            finish<<<1, 32>>>;
        }
    }

    /// Writes its parameters, and then the size of its shared memory and of its grid.
    unsafe node echo(small: u8, pair: [u16; 2], wide: u64, flag: bool, out: &mut [u32; 6]) {
        #[cooperative]
        kernel write {
            .reg .b32 %word<6>;
            .reg .b64 %pins;
            .reg .pred %other;
            ld.param.u8 %word0, [small];
            ld.param.u16 %word1, [pair + 2];
            ld.param.u32 %word2, [wide + 4];
            ld.param.u8 %word3, [flag];
            mov.u32 %word4, %dynamic_smem_size;
            mov.u32 %word5, %ctaid.y;
            setp.ne.u32 %other, %word5, 2;
            ld.param.u64 %pins, [pins];
            @(for i in 0..=5) { @!%other st.global.u32 [%pins + @(pin_offset(out) + 4 * i)], %word@(i); }
        }
        launch { write<<<(1, 3), 1, 64 << 10>>>; }
    }
}

graph! {
    Pipeline(x: [f32; 3], mut data: [f32; 3], factor: f32) -> (total: [f32; 1]) {
        add_three(x) -> sum: [f32; 3];
        add_three(sum, &mut data);
        scale_and_sum(&mut data, factor, 2) -> total;
    }
}

fn add_three(launcher: impl Launcher, x: impl AsView<f32>, mut y: impl AsViewMut<f32>) -> Result<()> {
    accumulate::<f32, 3>(launcher, x.as_view(), y.as_view_mut())
}

#[test]
fn pins_lie_in_order_and_aligned() {
    let pin = |name, offset, size| Pin { name, offset, size };
    assert_eq!(accumulate::<f64, 9>::PINS, [pin("x", 0, 72), pin("y", 128, 72)]);
    assert_eq!(scale_and_sum::PINS, [pin("total", 0, 4), pin("partial", 16, 128)]);
    assert!(accumulate::<f64, 9>::PTX.contains("ld.global.b64 %b, [%at + 128];"), "{}", accumulate::<f64, 9>::PTX);
}

#[test]
fn a_generic_node_runs_on_views() -> Result<()> {
    for device in devices() {
        let (x, mut y) = (device.upload(&[1, 2, 3i16])?, device.upload(&[10, 20, 30, 40i16])?);
        accumulate::<i16, 2>(&device, x.slice(1..), y.slice_mut(1..3))?;
        assert_eq!(y.to_vec()?, [10, 22, 33, 40]);
        let mut halves = device.upload(&[bf16::ONE])?;
        accumulate::<bf16, 1>(&device, device.upload(&[bf16::from_f32(2.5)])?, &mut halves)?;
        assert_eq!(halves.to_vec()?, [bf16::from_f32(3.5)]);
    }
    Ok(())
}

#[test]
fn a_node_makes_a_sequence_of_launches() -> Result<()> {
    for device in devices() {
        for len in [0, 1, 1000] {
            let values: Vec<f32> = (0..len).map(|value| value as f32).collect();
            let (mut data, mut total) = (device.upload(&values)?, device.upload(&[-1.0])?);
            scale_and_sum(&device, &mut data, 2.0, 3, &mut total)?;
            assert_eq!(total.to_vec()?, [8.0 * values.iter().sum::<f32>()]);
        }
    }
    Ok(())
}

#[test]
fn parameters_arrive_in_c_layout() -> Result<()> {
    for device in devices() {
        let mut out = device.zeros(6)?;
        echo(&device, 1, [2, 3], 4 << 32, true, &mut out)?;
        assert_eq!(out.to_vec()?, [1, 3, 4, 1, 64 << 10, 2]);
    }
    Ok(())
}

#[test]
fn nodes_replay_in_a_graph() -> Result<()> {
    for device in devices() {
        let mut pipeline = Pipeline::build(&device)?;
        for factor in [1.0, 3.0] {
            let (x, mut data, mut total) =
                (device.upload(&[1.0, 2.0, 3.0])?, device.upload(&[1.0; 3])?, device.zeros(1)?);
            pipeline.run(&x, &mut data, factor, &mut total)?;
            assert_eq!(total.to_vec()?, [9.0 * factor * factor]);
        }
    }
    Ok(())
}

#[test]
fn bad_calls_are_refused_by_name() -> Result<()> {
    let refusal = |result: Result<()>| result.unwrap_err().to_string();
    for device in devices() {
        let (mut data, mut total) = (device.zeros::<f32>(4)?, device.zeros(1)?);
        for (message, expected) in [
            (
                refusal(accumulate::<f32, 1>(&device, &data, &mut total)),
                "`x` of `accumulate` has 4 elements, and the pin has 1",
            ),
            (refusal(scale_and_sum(&device, data.slice_mut(1..), 1.0, 1, &mut total)), "must be aligned to 8"),
            (refusal(scale_and_sum(&device, &mut data, 1.0, 100, &mut total)), "too many times"),
            (
                refusal(scale_and_sum(device.with_shape(Shape::grid(9)), &mut data, 1.0, 1, &mut total)),
                "its own shapes",
            ),
        ] {
            assert!(message.contains(expected), "{message}");
        }
        let builder = GraphBuilder::new(&device, "graph");
        let (data, total) = (builder.in_place("data", 4)?, builder.output("total", 1)?);
        assert!(
            refusal(scale_and_sum(&builder, data, 1.0, builder.scalar::<u32>("times"), total))
                .contains("`times` sizes")
        );
    }
    let (x, mut y) = (Device::simulator().zeros(1)?, Device::cpu().zeros(1)?);
    let foreign = accumulate::<f32, 1>(&Device::cpu(), &x, &mut y);
    assert!(matches!(foreign, Err(Error::BadArgument { parameter, .. }) if parameter == "x"));
    Ok(())
}
