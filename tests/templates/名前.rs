//! Names, messages and paths, such as this file's, that are not ASCII or look like code.

use gpu_runtime::prelude::*;
use gpu_runtime::{Error, Result};
use gpu_toolkit::devices;

use crate::sources::ran;

#[device]
const ÉCART: u32 = 10;

#[device]
fn 倍(größe: u32) -> u32 {
    2 * größe
}

#[kernel]
fn ändern(λ: &[u32], δ: u32, 出力: &mut [u32]) {
    for 番 in grid(出力.len()) {
        let r#δ = δ + ÉCART;
        出力[番] = 倍(λ[番]) + δ;
    }
}

/// Its name is a word of PTX.
#[kernel]
fn function_name(λ: &[u32]) {
    for 番 in grid(λ.len()) {
        let r#type = λ[番];
        println!("\"; }} ret; /* \\ \0 %s é {番} {type} {ÉCART}");
        assert!(r#type > 0, "*/ \"# 終\r\n{}", r#type);
    }
}

ptx! {
    unsafe node größe(λ: &mut u32, δ: u32, ψ: u32) {
        kernel läuft {
            .reg .b32 %ü, %ö;
            .reg .b64 %ä;
            ld.param.u64 %ä, [pins];
            ld.param.u32 %ü, [δ];
            ld.param.u32 %ö, [ψ];
            @(include 引く(%ü, %ö));
            red.global.add.u32 [%ä + pin_offset(λ)], %ü;
        }
        launch { läuft<<<1, 1>>>; }
    }

    fragment 引く(左, 右) ".reg .b32 %差; sub.u32 %差, @(左), @(右); /* é */ mov.b32 @(左), %差;";

    unsafe node 加算(λ: &mut [u32], δ: u32) {
        cuda file "名前.cu";
        kernel 足す;
        launch { 足す<<<1, λ.len()>>>; }
    }
}

graph! {
    Größe(λ: [u32; ñ], δ: u32) -> (出力: [u32; ñ]) {
        λ |> 初: ändern(δ) |> ändern(0u32) -> 出力;
        größe(出力.slice_mut(..1), δ, 1u32);
    }
}

#[test]
fn kernels_templates_and_graphs_take_any_names() -> Result<()> {
    assert!(ändern::PTX.is_ascii() && größe::PTX.is_ascii());
    for device in devices() {
        let (mut graph, mut out) = (Größe::build(&device, 2)?, device.zeros(2)?);
        graph.run(device.upload(&[1, 2])?, 5, &mut out)?;
        assert_eq!(out.to_vec()?, [48, 48], "on {device}");
        assert!(graph.to_dot().contains("初") && graph.explain().to_string().contains("初"));
        if ran(加算(&device, &mut out, 1))? {
            assert_eq!(out.to_vec()?, [52, 52], "on {device}");
        }
    }
    Ok(())
}

#[test]
fn messages_and_paths_stay_text() -> Result<()> {
    for device in devices() {
        let mut printed = String::new();
        function_name(&device, device.upload(&[0])?)?;
        let Err(Error::KernelFailed { kernel, file, message, .. }) = device.wait_capturing(&mut printed) else {
            panic!("the kernel fails on {device}");
        };
        assert_eq!(printed, "\"; } ret; /* \\ \0 %s é 0 0 10\n", "on {device}");
        assert_eq!((kernel, file, &*message), ("function_name", file!(), "*/ \"# 終\r\n0"), "on {device}");
    }
    Ok(())
}
