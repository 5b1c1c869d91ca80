//! Turns what kernels left in a stream's mailbox into an error and printed text.

use crate::Error;
use crate::context::Context;
use crate::kernel::SiteKind;

/// What a stream's work has had to say since the last wait.
#[derive(Default)]
pub(crate) struct Report {
    pub failure: Option<Error>,
    pub printed: String,
}

impl Report {
    /// Adds the parts of a mailbox, and empties its log. An earlier failure wins.
    pub fn collect(&mut self, context: &Context, failure_word: u64, log: &mut [u64], log_overflowed: &mut u32) {
        let mut failure_message = None;
        let mut read = 0;
        while let Some((&header, rest)) = log[read..].split_first()
            && let Some((_, site)) = context.site(header)
            && let Some(words) = rest.get(..site.words as usize)
        {
            let text = || site.format.map_or_else(|| site.message.into(), |format| format(words));
            match site.kind {
                SiteKind::Print => self.printed.push_str(&text()),
                SiteKind::Failure if header == failure_word => _ = failure_message.get_or_insert_with(text),
                SiteKind::Failure => {}
            }
            read += 1 + words.len();
        }
        log[..read].fill(0);
        if std::mem::take(log_overflowed) != 0 {
            self.printed.push_str("(kernels printed more than a stream holds between waits; the rest was dropped)\n");
            log.fill(0);
        }
        if self.failure.is_none() {
            self.failure = failure(context, failure_word, failure_message);
        }
    }
}

/// The error that a mailbox's `failure` word stands for, if any.
pub(crate) fn failure(context: &Context, word: u64, message: Option<String>) -> Option<Error> {
    let (kernel, site) = context.site(word)?;
    let message = message.unwrap_or_else(|| site.message.into());
    Some(Error::KernelFailed { kernel: kernel.name, file: site.file, line: site.line, message })
}
