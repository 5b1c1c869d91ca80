//! A kernel's side of the [`abi`](gpu_compiler::abi), as its PTX has it.

use std::sync::atomic::Ordering::Relaxed;

use gpu_compiler::abi::{Control, Hidden, LOG_WORDS, Mailbox};

use super::{load, parameter, store, update};

/// Publishes a thread's failure, if it has one and is the first.
///
/// # Safety
/// `hidden` must point at the [`Hidden`] of a running launch. The same holds for all that follows.
#[inline]
pub unsafe fn report(hidden: *const u8, site: Option<u32>) {
    let Some(site) = site else { return };
    // SAFETY: the runtime keeps both structures alive for the launch, and other threads use them atomically too.
    unsafe {
        let (control, mailbox, header) = open(hidden, site);
        if update(&raw mut (*control).failure, Relaxed, |first| if first == 0 { header } else { first }) == 0 {
            store(&raw mut (*mailbox).failure, header);
        }
    }
}

/// Whether any thread has published a failure.
///
/// # Safety
/// As for [`report`].
pub unsafe fn any_failure(hidden: *const u8) -> bool {
    // SAFETY: as in `report`.
    unsafe { load(&raw mut (*open(hidden, 0).0).failure) != 0 }
}

/// Adds a record to the log, if it fits.
///
/// # Safety
/// As for [`report`].
pub unsafe fn print(hidden: *const u8, site: u32, words: &[u64]) {
    // SAFETY: as in `report`, and the words that this thread has claimed are within the log.
    unsafe {
        let ((control, mailbox, header), length) = (open(hidden, site), 1 + words.len());
        let first = update(&raw mut (*control).log_claimed, Relaxed, |claimed| claimed + length as u64) as usize;
        if first >= LOG_WORDS - length {
            return store(&raw mut (*mailbox).log_overflowed, 1);
        }
        for (position, word) in [header].iter().chain(words).enumerate() {
            (*mailbox).log[first + position] = *word;
        }
    }
}

/// The word that a grid's barrier counts in.
///
/// # Safety
/// As for [`report`].
pub unsafe fn grid_barrier(hidden: *const u8) -> *mut u8 {
    // SAFETY: as in `report`.
    unsafe { (&raw mut (*open(hidden, 0).0).grid_barrier).cast() }
}

/// The stream's two structures, and the word that stands for a site of this kernel.
unsafe fn open(hidden: *const u8, site: u32) -> (*mut Control, *mut Mailbox, u64) {
    // SAFETY: the caller says that it is there.
    let Hidden { control, mailbox, tag, .. } = unsafe { parameter(hidden, 0) };
    (control as *mut Control, mailbox as *mut Mailbox, u64::from(tag) << 32 | u64::from(site))
}
