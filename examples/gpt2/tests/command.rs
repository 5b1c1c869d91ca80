//! The program on a tiny model in a folder, whole and damaged.

use std::path::Path;
use std::process::Command;

use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

/// A model that says `a`, `b`, `c` and `d` by position: its layer adds nothing,
/// and each position's embedding outweighs the token's.
fn write_model(folder: &Path) {
    let config = json!({"n_layer": 1, "n_head": 1, "n_embd": 4, "vocab_size": 4, "n_positions": 4});
    std::fs::write(folder.join("config.json"), format!("\u{feff}{config}")).unwrap();
    let model = json!({"type": "WordLevel", "vocab": {"a": 0, "b": 1, "c": 2, "d": 3}, "unk_token": "a"});
    let tokenizer = json!({"version": "1.0", "model": model, "pre_tokenizer": {"type": "Whitespace"}});
    std::fs::write(folder.join("tokenizer.json"), tokenizer.to_string()).unwrap();

    let tensors = gpt2::checkpoint::config(folder.to_str().unwrap()).unwrap().tensors();
    let value = |name: &str, index: usize| match name {
        "wte.weight" => f32::from(index / 4 == index % 4),
        "wpe.weight" => 9.0 * f32::from((index / 4 + 1) % 4 == index % 4),
        _ => f32::from(name == "ln_f.weight"),
    };
    let bytes =
        tensors.iter().map(|it| Vec::from_iter((0..it.range.len()).flat_map(|i| value(&it.name, i).to_le_bytes())));
    let bytes = Vec::from_iter(bytes);
    let views = tensors
        .iter()
        .zip(&bytes)
        .map(|(it, bytes)| (&it.name, TensorView::new(Dtype::F32, it.shape.clone(), bytes).unwrap()));
    safetensors::serialize_to_file(views, None, &folder.join("model.safetensors")).unwrap();
}

/// What it prints, or else its error, after `damage` has been done.
fn run(arguments: &[&str], damage: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    write_model(folder.path());
    damage(folder.path()).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_gpt2")).arg("--model").arg(folder.path()).args(arguments).output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    if output.status.success() { Ok(out) } else { Err(error) }
}

#[test]
fn it_continues_a_text() {
    for precision in ["f32", "f16", "bf16"] {
        assert_eq!(run(&["--tokens", "2", "--precision", precision, "a b"], |_| Ok(())).unwrap(), "a b c d\n");
    }
}

#[test]
fn bad_prompts_are_refused() {
    let error = |arguments: &[&str]| run(arguments, |_| Ok(())).unwrap_err();
    assert!(error(&["--tokens", "3", "a b"]).contains("2 tokens and 3 more are too long for the model's 4"));
    assert!(error(&["--tokens", "0", "a b c d a"]).contains("too long"));
    assert!(error(&[""]).contains("the prompt is empty"));
    assert!(error(&["--precision", "f8", "a"]).contains("a precision is"));
}

#[test]
fn damaged_files_are_named() {
    let error = |damage: &dyn Fn(&Path) -> std::io::Result<()>| run(&["--tokens", "1", "a"], damage).unwrap_err();
    for file in ["config.json", "tokenizer.json", "model.safetensors"] {
        assert!(error(&|folder| std::fs::remove_file(folder.join(file))).contains(&format!("{file} is missing")));
        let truncated = error(&|folder| std::fs::File::options().write(true).open(folder.join(file))?.set_len(30));
        assert!(truncated.contains("can't read") && truncated.contains(file), "{truncated}");
    }
    let wider = json!({"n_layer": 1, "n_head": 1, "n_embd": 8, "vocab_size": 4, "n_positions": 4});
    let mismatch = error(&|folder| std::fs::write(folder.join("config.json"), wider.to_string()));
    assert!(mismatch.contains("`wte.weight` has the shape [4, 4], and config.json calls for [4, 8]"));
}
