use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result, Source};
use gpu_toolkit::devices;

const COEFFICIENTS: [f32; 3] = [0.5, -1.0, 3.0];

const TWICE: &str = ".version 8.0\n.target sm_70\n.address_size 64
.visible .func (.param .b32 result) twice(.param .b32 value) {
    .reg .b32 %value;
    ld.param.b32 %value, [value];
    shl.b32 %value, %value, 1;
    st.param.b32 [result], %value;
    ret;
}";

ptx! {
    unsafe node counter<const STEP: u32>(unused: &[u8; 1], value: &mut u32) {
        ptx file "counter.ptx";
        kernel count;
        launch { count<<<1, 1>>>; }
    }

    unsafe node polynomial<T: Element>(values: &mut [T], scale: T, extremes: &mut [i64; 2]) {
        cuda file "polynomial.cu";
        link Source::Ptx(TWICE);
        kernel evaluate;
        launch { evaluate<<<1, 64>>>; }
    }

    fragment add_in_c(target, amount: i32) cuda "@(target) += @(amount);";

    /// A kernel in each language, and each calls a function in the other.
    unsafe node mixed(value: &mut u32) {
        ptx {
            .extern .func (.param .b32 result) plus_seven(.param .b32 x);
            .visible .func (.param .b32 result) square(.param .b32 x) {
                .reg .b32 %x;
                ld.param.b32 %x, [x];
                mul.lo.u32 %x, %x, %x;
                st.param.b32 [result], %x;
                ret;
            }
        }
        cuda r#"
            extern "C" __device__ unsigned square(unsigned);
            extern "C" __device__ unsigned plus_seven(unsigned x) { @(include add_in_c(x, 7)) return x; }
            @(kernel in_c) { unsigned& value = *(unsigned*)(pins + pin_offset(value)); value = square(value); }
        "#;
        kernel in_c;
        kernel in_ptx {
            .reg .b32 %x;
            .reg .b64 %pins;
            .param .b32 argument, result;
            ld.param.u64 %pins, [pins];
            ld.global.u32 %x, [%pins + pin_offset(value)];
            st.param.b32 [argument], %x;
            call.uni (result), plus_seven, (argument);
            ld.param.b32 %x, [result];
            st.global.u32 [%pins + pin_offset(value)], %x;
        }
        launch {
            in_ptx<<<1, 1>>>;
            in_c<<<1, 1>>>;
        }
    }
}

/// Whether a launch ran. Without NVRTC it must say so, which is allowed only where there is no GPU.
pub fn ran(launch: Result<()>) -> Result<bool> {
    match launch {
        Err(Error::Unsupported { reason }) if reason.contains("needs NVRTC") && gpu_toolkit::gpu().is_none() => {
            eprintln!("NVRTC is not installed, so CUDA C did not run");
            Ok(false)
        }
        other => other.map(|()| true),
    }
}

#[test]
fn old_ptx_runs_from_a_file() -> Result<()> {
    assert!(counter::<3>::PTX.trim_start().starts_with(".version 4.3\n.target sm_20\n.address_size 64\n"));
    assert!(counter::<3>::PTX.is_ascii() && !counter::<3>::PTX.contains('\r'));
    for device in devices() {
        let (unused, mut value) = (device.zeros(1)?, device.upload(&[4])?);
        counter::<3>(&device, &unused, &mut value)?;
        assert_eq!(value.to_vec()?, [7]);
        counter::<6>(&device, &unused, &mut value)?;
        assert_eq!(value.to_vec()?, [0]);
    }
    Ok(())
}

#[test]
fn cuda_c_is_templated_and_linked_with_ptx() -> Result<()> {
    assert!(
        polynomial::<f64>::CUDA.contains("(char* pins, double* values, unsigned long long values_len, double scale)")
    );
    for device in devices() {
        let (mut values, mut extremes) = (device.upload(&[0.0, 2.0, 4.0])?, device.zeros(2)?);
        if ran(polynomial::<f64>(&device, &mut values, 2.0, &mut extremes))? {
            assert_eq!((values.to_vec()?, extremes.to_vec()?), (vec![6.0, 6.0, 14.0], vec![i64::MIN, 252]));
        }
    }
    Ok(())
}

#[test]
fn one_node_has_kernels_in_both_languages() -> Result<()> {
    assert!(mixed::CUDA.contains(mixed::ENTRIES[0]) && mixed::PTX.contains(mixed::ENTRIES[1]));
    for device in devices() {
        let mut value = device.upload(&[2])?;
        if ran(mixed(&device, &mut value))? {
            assert_eq!(value.to_vec()?, [81]);
        }
    }
    Ok(())
}
