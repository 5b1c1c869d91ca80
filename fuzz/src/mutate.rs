//! Damages Rust and PTX token by token, for parsers that must answer any text.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use fastrand::Rng;

/// How long one text may take before that counts as a hang.
const PATIENCE: Duration = Duration::from_secs(60);

/// Tokens at the edges of what parsers expect, which no corpus has enough of.
const ODD: &str = "0 1 -1 3 63 64 65 255 256 1025 65536 2147483648 4294967295 4294967296 9223372036854775808 \
    18446744073709551615 340282366920938463463374607431768211456 1e999 0x _ () [] {} \"\" \"{\" \"{É²}\" \"{0:1$}\" \
    é r#type Self self .. & ! @ @() # ' $ %";

/// Gives `read` as many mutants of `corpus` as `count`, or those whose seeds `MUTANTS=FIRST..END` names.
///
/// # Panics
/// If `read` panics or hangs. The message has the shortest text for each way in which it did.
pub fn read_mutants(corpus: Vec<String>, count: u64, read: fn(&str)) {
    let seeds = std::env::var("MUTANTS").map_or(0..count, |range| {
        let bounds = range.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
        bounds.expect("MUTANTS is FIRST..END")
    });
    let (sender, started) = channel();
    let work = move || {
        let (mutator, mut findings) = (Mutator::new(&corpus), BTreeMap::<String, String>::new());
        for seed in seeds {
            let text = mutator.mutant(&mut Rng::with_seed(seed));
            let case = format!("seed {seed}:\n{text}");
            _ = sender.send(case.clone());
            if let Err(panic) = std::panic::catch_unwind(|| read(&text)) {
                let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
                let kind = cause.unwrap_or_default().replace(char::is_numeric, "");
                let shortest = findings.entry(kind).or_insert_with(|| case.clone());
                if case.len() < shortest.len() {
                    *shortest = case;
                }
            }
        }
        findings
    };
    // The stack of rustc's main thread.
    let reader = std::thread::Builder::new().stack_size(8 << 20).spawn(work).expect("a thread starts");
    let mut current = String::new();
    loop {
        match started.recv_timeout(PATIENCE) {
            Ok(case) => current = case,
            Err(RecvTimeoutError::Timeout) => panic!("it hangs on {current}"),
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    let findings = reader.join().expect("mutating does not panic");
    let report: String = findings.iter().map(|(kind, case)| format!("\n== {kind}, on {case}\n")).collect();
    assert!(report.is_empty(), "{report}");
}

struct Mutator<'a> {
    /// Each token has the space before it.
    texts: Vec<Vec<&'a str>>,
    /// For each token, the texts and the places where something follows it.
    followers: HashMap<&'a str, Vec<(usize, usize)>>,
}

impl<'a> Mutator<'a> {
    fn new(corpus: &'a [String]) -> Self {
        let texts: Vec<_> = corpus.iter().map(|text| tokens(text)).collect();
        let mut followers: HashMap<_, Vec<_>> = HashMap::new();
        for (text, tokens) in texts.iter().enumerate() {
            (1..tokens.len()).for_each(|at| followers.entry(tokens[at - 1].trim()).or_default().push((text, at)));
        }
        Self { texts, followers }
    }

    fn mutant(&self, random: &mut Rng) -> String {
        let mut tokens = random.choice(&self.texts).expect("there is a corpus").clone();
        for _ in 0..random.u8(1..4).min(random.u8(1..4)) {
            if tokens.len() > 1 {
                let (range, replacement) = self.edit(&tokens, random);
                tokens.splice(range, replacement);
            }
        }
        tokens.concat()
    }

    /// Most edits put in what has stood in a like place, so that many mutants get past the grammar.
    fn edit(&self, tokens: &[&'a str], random: &mut Rng) -> (Range<usize>, Vec<&'a str>) {
        let (at, odd) = (random.usize(1..tokens.len()), random.choice(Vec::from_iter(ODD.split(' '))).unwrap_or(""));
        let extent = if random.bool() { tree } else { phrase };
        let range = extent(tokens, at);
        let other = self.followers.get(tokens[at - 1].trim()).and_then(|places| random.choice(places));
        let other = other.map_or(&[][..], |&(text, at)| &self.texts[text][extent(&self.texts[text], at)]).to_vec();
        let is_number = |at: &usize| tokens[*at].trim().starts_with(char::is_numeric);
        match random.u8(..16) {
            0 => (range, Vec::new()),
            1 => (at..at, tokens[at..(range.end + 1).min(tokens.len())].to_vec()),
            2 => (range, tokens[extent(tokens, random.usize(..tokens.len()))].to_vec()),
            3 => (at..at, other),
            4 => (at..at + 1, vec![odd]),
            5 | 6 if let Some(at) = (at..tokens.len()).find(is_number) => (at..at + 1, vec![" ", odd]),
            _ => (range, other),
        }
    }
}

fn tokens(mut text: &str) -> Vec<&str> {
    let is_word = |letter: char| letter.is_alphanumeric() || "_%$".contains(letter);
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        let rest = text.trim_start();
        let word = rest.find(|letter| !is_word(letter)).unwrap_or(rest.len());
        let (token, later) = text.split_at(text.len() - rest.len() + word.max(first.len_utf8()));
        tokens.push(token);
        text = later;
    }
    tokens
}

/// The token at `start`, with all up to its closing bracket if it opens one. A closing bracket alone gives nothing.
fn tree(tokens: &[&str], start: usize) -> Range<usize> {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(start) {
        depth += i32::from(token.ends_with(['(', '[', '{'])) - i32::from(token.ends_with([')', ']', '}']));
        if depth <= 0 {
            return start..at + usize::from(depth == 0);
        }
    }
    start..tokens.len()
}

/// The trees from `start` up to a comma, a semicolon or the bracket around them.
fn phrase(tokens: &[&str], start: usize) -> Range<usize> {
    let mut end = start;
    while tokens.get(end).is_some_and(|token| !token.ends_with([',', ';', ')', ']', '}'])) {
        end = tree(tokens, end).end;
    }
    start..end
}
