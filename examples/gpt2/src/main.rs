//! Continues a text with GPT-2's likeliest tokens.

use std::io::Write;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use gpt2::model::{Model, choose, start};
use gpt2::{Precision, checkpoint};
use gpu_kernels::nn::Real;
use gpu_runtime::Instance;
use gpu_runtime::prelude::*;
use tokenizers::{DecodeOptions, EncodeOptions};

const USAGE: &str = "usage: gpt2 [--model NAME_OR_FOLDER] [--tokens N] [--precision f32|f16|bf16] PROMPT";

fn main() -> Result<()> {
    let mut arguments = pico_args::Arguments::from_env();
    if arguments.contains(["-h", "--help"]) {
        println!("{USAGE}");
        return Ok(());
    }
    let model = arguments.opt_value_from_str("--model")?.unwrap_or(String::from("openai-community/gpt2"));
    let count = arguments.opt_value_from_str("--tokens")?.unwrap_or(32);
    let precision = arguments.opt_value_from_str("--precision")?.unwrap_or(Precision::F32);
    let prompt: String = arguments.free_from_str().context(USAGE)?;
    ensure!(arguments.finish().is_empty(), USAGE);
    match precision {
        Precision::F32 => generate::<f32>(&model, &prompt, count),
        Precision::F16 => generate::<f16>(&model, &prompt, count),
        Precision::Bf16 => generate::<bf16>(&model, &prompt, count),
    }
}

fn generate<T: Real>(name: &str, prompt: &str, count: usize) -> Result<()>
where
    start<T>: Instance,
    choose<T>: Instance,
{
    let (config, path) = (checkpoint::config(name)?, checkpoint::locate(name, "tokenizer.json")?);
    let tokenizer = tokenizers::from_file(&path).map_err(|error| anyhow!("can't read {}: {error}", path.display()))?;
    let encodings =
        tokenizer.encode(prompt, &EncodeOptions::no_specials()).wait().map_err(anyhow::Error::from_boxed)?;
    let given = encodings[0].ids();
    let (len, context) = (given.len(), config.context);
    let (&(mut token), earlier) = given.split_last().context("the prompt is empty")?;
    ensure!(
        count <= context.saturating_sub(len) && len <= context,
        "the prompt's {len} tokens and {count} more are too long for the model's {context}"
    );
    ensure!(
        given.iter().all(|id| (*id as usize) < config.vocabulary),
        "the tokenizer gives tokens that the model lacks"
    );

    let gpu = Device::best()?;
    let mut model = Model::<T>::new(&gpu, config, gpu.upload(&checkpoint::weights(name, config)?)?)?;
    (0..).zip(earlier).try_for_each(|(position, token)| model.step(*token, position))?;
    gpu.wait()?;

    let mut text = tokenizer.decode_stream(given.to_vec(), DecodeOptions::keep_specials());
    let (mut out, end) = (std::io::stdout(), tokenizer.token_to_id("<|endoftext|>"));
    write!(out, "{prompt}")?;
    let (began, mut made) = (Instant::now(), 0);
    while made < count {
        model.step(token, (earlier.len() + made) as u32)?;
        (token, made) = (model.likeliest.to_vec()?[0], made + 1);
        if Some(token) == end {
            break;
        }
        write!(out, "{}", text.step(&[token]).map_err(anyhow::Error::from_boxed)?.unwrap_or_default())?;
        out.flush()?;
    }
    writeln!(out)?;
    eprintln!("{made} tokens at {:.1} a second, on {gpu}", made as f64 / began.elapsed().as_secs_f64());
    Ok(())
}
