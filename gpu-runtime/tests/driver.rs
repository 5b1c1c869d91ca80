//! Drivers that are old, broken or without a GPU, played by a small library that the test builds.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Command;

use gpu_runtime::Device;

const FAKE_DRIVER: &str = r#"
fn setting(name: &str) -> i32 { std::env::var(name).unwrap().parse().unwrap() }
#[no_mangle] extern "C" fn cuDriverGetVersion(version: &mut i32) -> i32 { *version = setting("FAKE_VERSION"); 0 }
#[no_mangle] extern "C" fn cuInit(_: u32) -> i32 { setting("FAKE_INIT") }
// GPU 0 is weak, 1 is the largest and too old for kernels, and 2 is strong. None opens, and each says which it is.
#[no_mangle] extern "C" fn cuDeviceGetCount(count: &mut i32) -> i32 { *count = 3; 0 }
#[no_mangle] extern "C" fn cuDeviceGet(device: &mut i32, ordinal: i32) -> i32 { *device = ordinal; 0 }
#[no_mangle] extern "C" fn cuDeviceGetAttribute(value: &mut i32, attribute: i32, device: i32) -> i32 {
    let (multiprocessors, major) = [(14, 7), (56, 6), (40, 8)][device as usize];
    *value = match attribute { 16 => multiprocessors, 75 => major, _ => 1 };
    0
}
#[no_mangle] extern "C" fn cuDeviceGetName(_: *mut u8, _: i32, device: i32) -> i32 { print!("tried {device}\n"); 1 }
#[no_mangle] extern "C" fn cuGetErrorName(_: i32, text: &mut *const u8) -> i32 { *text = "NAME\0".as_ptr(); 0 }
#[no_mangle] extern "C" fn cuGetErrorString(_: i32, text: &mut *const u8) -> i32 { *text = "text\0".as_ptr(); 0 }
"#;

#[test]
fn only_the_lack_of_a_gpu_makes_the_cpu_the_best_device() {
    if let Ok(expected) = std::env::var("FAKE_OUTCOME") {
        let best = Device::best().map_or_else(|error| error.to_string(), |device| device.kind().to_string());
        return assert_eq!(best, expected);
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("fake-driver");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("cuda.rs"), FAKE_DRIVER).unwrap();
    assert!(
        Command::new("rustc").args(["--crate-type=cdylib", "cuda.rs"]).current_dir(&folder).status().unwrap().success()
    );
    std::fs::copy(folder.join("libcuda.so"), folder.join("libcuda.so.1")).unwrap();

    for (version, init, device, outcome) in [
        ("11040", "0", "", "the NVIDIA driver supports CUDA 11.4, and 12.0 is needed: update the driver"),
        ("12040", "803", "", "cuInit failed with NAME (text)"),
        ("12040", "803", "simulator", "simulator"),
        ("12040", "100", "", "cpu"),
        ("12040", "100", "cuda:0", "there is no GPU 0: this machine has 0"),
        ("12040", "0", "", "cuDeviceGetName failed with NAME (text)"),
    ] {
        let output = Command::new(std::env::current_exe().unwrap())
            .envs([("FAKE_VERSION", version), ("FAKE_INIT", init), ("GPU_DEVICE", device), ("FAKE_OUTCOME", outcome)])
            .env("LD_LIBRARY_PATH", &folder)
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{log}");
        assert_eq!(log.contains("tried 2\ntried 0\ntried 1\n"), outcome.starts_with("cuDeviceGetName"), "{log}");
    }
}
