//! PTX and CUDA C that are loaded at run time.

use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, DeviceKind, Entry, Error, JitOptions, Module, Result, Source};
use gpu_toolkit::{devices, gpu};

use crate::{message_from_parent, run_child};

const HEADER: &str = ".version 6.3\n.target sm_70\n.address_size 64\n";

/// `x[thread] += amount`, where the sum is another source's function.
const ADD: &str = "
.extern .func (.param .b32 result) combine(.param .b32 a, .param .b32 b);
.visible .entry add(.param .u64 x, .param .u32 amount) {
    .reg .b32 %value, %amount, %thread;
    .reg .b64 %at;
    ld.param.u64 %at, [x];
    ld.param.u32 %amount, [amount];
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %at, %thread, 4, %at;
    ld.global.u32 %value, [%at];
    {
        .param .b32 a;
        .param .b32 b;
        .param .b32 result;
        st.param.b32 [a], %value;
        st.param.b32 [b], %amount;
        call (result), combine, (a, b);
        ld.param.b32 %value, [result];
    }
    st.global.u32 [%at], %value;
    ret;
}";

/// That function, and a kernel for `x[thread] *= factor`.
const MULTIPLY: &str = "
.visible .func (.param .b32 result) combine(.param .b32 a, .param .b32 b) {
    .reg .b32 %a, %b;
    ld.param.b32 %a, [a];
    ld.param.b32 %b, [b];
    add.u32 %a, %a, %b;
    st.param.b32 [result], %a;
    ret;
}
.visible .entry multiply(.param .u64 x, .param .u32 factor) {
    .reg .b32 %value, %factor, %thread;
    .reg .b64 %at;
    ld.param.u64 %at, [x];
    ld.param.u32 %factor, [factor];
    mov.u32 %thread, %tid.x;
    mad.wide.u32 %at, %thread, 4, %at;
    ld.global.u32 %value, [%at];
    mul.lo.u32 %value, %value, %factor;
    st.global.u32 [%at], %value;
    ret;
}";

fn load(device: &Device, bodies: &[&str], options: JitOptions) -> Result<Module> {
    let texts: Vec<_> = bodies.iter().map(|body| [HEADER, body].concat()).collect();
    // SAFETY: there is no cubin.
    unsafe { device.load(&texts.iter().map(|text| Source::Ptx(text)).collect::<Vec<_>>(), options) }
}

fn apply(entry: &Entry, launcher: impl Launcher, x: &mut Buffer<u32>, value: u32) -> Result<()> {
    let shape = Shape::grid(1).block(x.len());
    // SAFETY: each thread of these kernels changes its own element.
    unsafe { entry.launch(launcher, shape, &[Argument::pointer_mut(x.slice_mut(..)), Argument::scalar(&value)]) }
}

#[test]
fn linked_kernels_alternate_and_no_read_overtakes_them() -> Result<()> {
    for device in devices() {
        let module = load(&device, &[ADD, MULTIPLY], JitOptions::default())?;
        let (add, multiply) = (module.entry("add")?, module.entry("multiply")?);
        drop(module);
        let (mut x, mut expected) = (device.upload(&[1, 2, 3])?, [1u32, 2, 3]);
        for round in 0..1000 {
            apply(&add, &device, &mut x, round)?;
            apply(&multiply, &device, &mut x, 3)?;
            expected = expected.map(|value| value.wrapping_add(round).wrapping_mul(3));
            assert_eq!(x.to_vec()?, expected, "round {round} on {device}");
        }
    }
    Ok(())
}

#[test]
fn a_graph_keeps_an_entry_loaded() -> Result<()> {
    for device in devices() {
        let builder = GraphBuilder::new(&device, "times five");
        let multiply = load(&device, &[MULTIPLY], JitOptions::default())?.entry("multiply")?;
        apply(&multiply, &builder, &mut builder.in_place("x", 2)?, 5)?;
        drop(multiply);
        let mut x = device.upload(&[1u32, 2])?;
        builder.build()?.run(&[Argument::view_mut(x.as_view_mut())])?;
        assert_eq!(x.to_vec()?, [5, 10], "on {device}");
    }
    Ok(())
}

#[test]
fn arguments_are_checked_against_the_entry() -> Result<()> {
    for device in devices() {
        let module = load(&device, &[MULTIPLY], JitOptions::default())?;
        let (multiply, mut x) = (module.entry("multiply")?, device.zeros::<u32>(1)?);
        // SAFETY: each of these launches is refused.
        let refusal =
            |arguments: &[Argument]| unsafe { multiply.launch(&device, Shape::grid(1), arguments) }.unwrap_err();
        assert_eq!(
            refusal(&[Argument::view_mut(x.as_view_mut()), Argument::scalar(&2u32)]).to_string(),
            "can't launch `multiply`: it has 2 parameters, and the arguments fill 3"
        );
        assert_eq!(
            refusal(&[Argument::pointer_mut(x.as_view_mut()), Argument::scalar(&2u64)]).to_string(),
            "can't launch `multiply`: argument 1 has 8 bytes at offset 8, and its parameter has 4 at 8"
        );
        let error = module.entry("divide").unwrap_err();
        assert_eq!(error.to_string(), "can't launch `divide`: its module has no entry of that name");
    }
    let multiply = load(&Device::cpu(), &[MULTIPLY], JitOptions::default())?.entry("multiply")?;
    let error = apply(&multiply, &Device::simulator(), &mut Device::simulator().zeros(1)?, 2).unwrap_err();
    assert!(error.to_string().ends_with("it was loaded on cpu, not simulator"), "{error}");
    Ok(())
}

#[test]
fn compile_and_link_errors_carry_the_log() {
    for device in devices() {
        let undeclared = MULTIPLY.replace("%value, %value, %factor", "%value, %value, %absent");
        let unresolved = ADD.replace("combine", "absent");
        for bodies in [vec![&*undeclared], vec![&*unresolved, MULTIPLY]] {
            let error = load(&device, &bodies, JitOptions::default()).unwrap_err();
            assert!(matches!(&error, Error::Compile { log } if log.contains("absent")), "{error} on {device}");
        }
    }
}

#[test]
fn files_load_whatever_their_line_ends_and_comments() -> Result<()> {
    let path = std::env::temp_dir().join(format!("multiply-{}.ptx", std::process::id()));
    let text = format!("\u{feff}// größer, 更大\n{HEADER}{MULTIPLY}").replace('\n', "\r\n").replace("    ", "\t");
    for device in devices() {
        std::fs::write(&path, &text).unwrap();
        // SAFETY: there is no cubin.
        let load = || unsafe { device.load_files(&[&path], JitOptions::default()) };
        let module = load();
        std::fs::remove_file(&path).unwrap();
        let mut x = device.upload(&[4])?;
        apply(&module?.entry("multiply")?, &device, &mut x, 2)?;
        assert_eq!(x.to_vec()?, [8], "on {device}");
        assert!(matches!(load(), Err(Error::File { .. })));
    }
    Ok(())
}

#[test]
fn cuda_c_links_with_ptx_or_says_that_nvrtc_is_missing() -> Result<()> {
    let combine = r#"extern "C" __device__ unsigned combine(unsigned a, unsigned b) { return 10 * a + b; }"#;
    let add = [HEADER, ADD].concat();
    for device in devices() {
        // SAFETY: there is no cubin.
        let load = |source| unsafe { device.load(&[Source::Ptx(&add), Source::CudaC(source)], JitOptions::default()) };
        match load(combine) {
            Err(Error::Unsupported { reason }) if !matches!(device.kind(), DeviceKind::Cuda(_)) => {
                assert!(reason.contains("needs NVRTC"), "{reason}");
            }
            module => {
                let mut x = device.upload(&[1, 2])?;
                apply(&module?.entry("add")?, &device, &mut x, 7)?;
                assert_eq!(x.to_vec()?, [17, 27], "on {device}");
                assert!(matches!(load("int x = nowhere;"), Err(Error::Compile { log }) if log.contains("nowhere")));
            }
        }
    }
    Ok(())
}

#[test]
fn cuda_c_finds_the_toolkits_headers() {
    let Some(toolkit) = message_from_parent() else {
        let toolkit = std::env::temp_dir().join(format!("toolkit-{}", std::process::id()));
        std::fs::create_dir_all(toolkit.join("include")).unwrap();
        std::fs::write(toolkit.join("include/found.h"), "#error the header was found\n").unwrap();
        run_child(toolkit.to_str().unwrap());
        return std::fs::remove_dir_all(toolkit).unwrap();
    };
    // SAFETY: this process runs no other test, and there is no cubin.
    let error = unsafe {
        std::env::set_var("CUDA_HOME", &toolkit);
        Device::cpu().load(&[Source::CudaC("#include <found.h>")], JitOptions::default()).unwrap_err()
    };
    let expected = if matches!(error, Error::Unsupported { .. }) { &toolkit } else { "the header was found" };
    assert!(error.to_string().contains(expected), "{error}");
}

#[test]
fn the_jit_takes_options_and_logs_registers() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    let limited = JitOptions { max_registers: Some(32), optimization_level: Some(3), ..JitOptions::default() };
    let debug = JitOptions { threads_per_block: Some(128), debug: true, ..JitOptions::default() };
    // The second time, the driver has the code in its cache.
    for options in [limited, debug, limited] {
        let module = load(&gpu, &[MULTIPLY], JitOptions { verbose: true, ..options })?;
        assert!(module.log().contains("registers"), "{options:?}: {}", module.log());
    }
    Ok(())
}

#[test]
fn an_option_out_of_range_is_refused_on_every_device() {
    for device in devices() {
        let options = JitOptions { optimization_level: Some(5), ..JitOptions::default() };
        let error = load(&device, &[MULTIPLY], options).unwrap_err();
        assert_eq!(error.to_string(), "optimization_level is `5`, and must be from 0 to 4");
    }
}

#[test]
fn a_cubin_runs_on_a_gpu_unless_it_is_cut_short() -> Result<()> {
    let gpu = gpu();
    let (major, minor) = gpu.as_ref().map_or(Ok((9, 0)), |gpu| gpu.properties().map(|all| all.compute_capability))?;
    let path = std::env::temp_dir().join(format!("multiply-{}.cubin", std::process::id()));
    let mut ptxas = std::process::Command::new("ptxas");
    ptxas.arg(format!("-arch=sm_{major}{minor}")).arg("--input-as-string").arg([HEADER, MULTIPLY].concat());
    let Ok(status) = ptxas.arg("-o").arg(&path).status() else {
        eprintln!("ptxas is not installed, so no cubin was loaded");
        return Ok(());
    };
    assert!(status.success());
    let cubin = std::fs::read(&path).unwrap();
    // SAFETY: ptxas wrote the cubin, and no part of it reaches the driver.
    let (from_file, load) = unsafe {
        let options = JitOptions::default();
        let from_file = gpu.as_ref().map(|gpu| gpu.load_files(&[&path], options));
        (from_file, move |bytes| Device::cpu().load(&[Source::Cubin(bytes)], options))
    };
    std::fs::remove_file(&path).unwrap();
    assert!(matches!(load(&cubin), Err(Error::Unsupported { .. })));
    for len in 0..cubin.len() {
        assert!(matches!(load(&cubin[..len]), Err(Error::Compile { .. })), "{len} of {} bytes", cubin.len());
    }
    if let Some((gpu, module)) = gpu.zip(from_file) {
        let mut x = gpu.upload(&[4, 5])?;
        apply(&module?.entry("multiply")?, &gpu, &mut x, 3)?;
        assert_eq!(x.to_vec()?, [12, 15]);
    }
    Ok(())
}

#[test]
fn the_simulator_reports_a_step_past_a_view() -> Result<()> {
    let simulator = Device::simulator();
    let multiply = load(&simulator, &[MULTIPLY], JitOptions::default())?.entry("multiply")?;
    let mut x = simulator.zeros::<u32>(4)?;
    let arguments = [Argument::pointer_mut(x.slice_mut(..2)), Argument::scalar(&2u32)];
    // SAFETY: the simulator stops the third thread.
    unsafe { multiply.launch(&simulator, Shape::grid(1).block(3), &arguments)? };
    assert!(matches!(simulator.wait(), Err(Error::Simulator { kernel, .. }) if kernel == "multiply"));
    simulator.wait()
}

#[test]
fn the_simulator_reports_a_write_to_what_is_only_lent() -> Result<()> {
    let simulator = Device::simulator();
    let multiply = load(&simulator, &[MULTIPLY], JitOptions::default())?.entry("multiply")?;
    let x = simulator.upload(&[3u32])?;
    let arguments = [Argument::pointer(x.as_view()), Argument::scalar(&2u32)];
    // SAFETY: the simulator stops the write.
    unsafe { multiply.launch(&simulator, Shape::grid(1).block(1), &arguments)? };
    assert!(simulator.wait().unwrap_err().to_string().contains("read-only memory"));
    assert_eq!(x.to_vec()?, [3]);
    Ok(())
}

#[test]
fn a_race_stops_the_simulator_alone() -> Result<()> {
    for device in devices() {
        let multiply = load(&device, &[MULTIPLY], JitOptions::default())?.entry("multiply")?;
        let mut x = device.upload(&[3u32])?;
        let arguments = [Argument::pointer_mut(x.as_view_mut()), Argument::scalar(&0u32)];
        // SAFETY: both blocks write 0 to the one element.
        unsafe { multiply.launch(&device, Shape::grid(2).block(1), &arguments)? };
        match x.to_vec() {
            Err(error) => assert!(device.kind() == DeviceKind::Simulator && error.to_string().contains("data race")),
            Ok(values) => assert!(device.kind() != DeviceKind::Simulator && values == [0]),
        }
    }
    Ok(())
}

#[test]
fn an_illegal_address_is_the_cause_of_every_later_error() -> Result<()> {
    let Some(gpu) = gpu() else { return Ok(()) };
    if message_from_parent().is_none() {
        run_child("alone");
        return Ok(());
    }
    let (multiply, kept) = (load(&gpu, &[MULTIPLY], JitOptions::default())?.entry("multiply")?, gpu.zeros::<u8>(1)?);
    // SAFETY: no memory lies at address 0, so the kernel faults before it writes.
    unsafe { multiply.launch(&gpu, Shape::grid(1).block(1), &[Argument::scalar(&0u64), Argument::scalar(&2u32)])? };
    let first = gpu.wait().unwrap_err();
    assert!(matches!(&first, Error::DeviceLost { cause } if cause.contains("ILLEGAL_ADDRESS")), "{first}");
    assert_eq!((kept.to_vec().unwrap_err(), gpu.zeros::<u8>(1).unwrap_err()), (first.clone(), first));
    Ok(())
}
