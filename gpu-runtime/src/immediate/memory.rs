//! Buffers in host memory.

use std::alloc::{self, Layout};
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::sync::Mutex;

use crate::context::lock;
use crate::memory::ALIGNMENT;
use crate::{Error, Result};

/// The size of a huge page, and so the piece of a large buffer that one core touches first.
const HUGE_PAGE: usize = 2 << 20;

pub(crate) struct Memory {
    start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: it is plain bytes, and views enforce the borrowing rules on them.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    /// All cores write `byte`, which spreads the pages over their memory controllers.
    pub fn filled(bytes: usize, byte: u8) -> Result<Self> {
        let out_of_memory = || Error::OutOfMemory { bytes };
        let align = if bytes >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
        let layout = Layout::from_size_align(bytes.max(1), align).map_err(|_| out_of_memory())?;
        // SAFETY: the size is not 0.
        let start = NonNull::new(unsafe { alloc::alloc(layout) }).ok_or_else(out_of_memory)?;
        // SAFETY: this is the allocation, which nothing else refers to yet.
        let fresh = unsafe { std::slice::from_raw_parts_mut(start.as_ptr().cast::<MaybeUninit<u8>>(), bytes) };
        ask_for_huge_pages(fresh);
        by_pages(fresh, &|_, page| page.fill(MaybeUninit::new(byte)));
        Ok(Self { start, layout })
    }

    pub fn address(&self) -> u64 {
        self.start.as_ptr().expose_provenance() as u64
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `filled` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.as_ptr(), self.layout) }
    }
}

/// # Safety
/// The range must be in a [`Memory`] that lives, unchanged, for `'a`.
pub(crate) unsafe fn bytes<'a>(address: u64, len: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(std::ptr::with_exposed_provenance(address as usize), len) }
}

/// # Safety
/// The range must be in a [`Memory`] that lives for `'a`, and nothing else may use it in that time.
pub(crate) unsafe fn bytes_mut<'a>(address: u64, len: usize) -> &'a mut [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(address as usize), len) }
}

pub(crate) fn copy(source: &[u8], destination: &mut [u8]) {
    by_pages(destination, &|start, page| page.copy_from_slice(&source[start..][..page.len()]));
}

/// Repeats a `word` of 1, 2 or 4 bytes.
pub(super) fn fill(destination: &mut [u8], word: &[u8]) {
    let pattern: [u8; 4] = std::array::from_fn(|index| word[index % word.len()]);
    by_pages(destination, &|_, page| {
        let (words, rest) = page.as_chunks_mut();
        words.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
}

/// Gives each huge page of `bytes`, with its offset, to `work` on some core.
fn by_pages<B: Send>(bytes: &mut [B], work: &(dyn Fn(usize, &mut [B]) + Sync)) {
    if bytes.len() <= HUGE_PAGE {
        return work(0, bytes);
    }
    let pages: Vec<_> = bytes.chunks_mut(HUGE_PAGE).map(Mutex::new).collect();
    crate::host::near_home(pages.len(), &|index| work(index * HUGE_PAGE, &mut lock(&pages[index])));
}

/// Makes the first touch of new memory cheaper, in each whole huge page that it covers.
pub(crate) fn ask_for_huge_pages<T>(memory: &mut [T]) {
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skipped = start.align_offset(HUGE_PAGE);
    if bytes.saturating_sub(skipped) >= HUGE_PAGE {
        #[cfg(target_os = "linux")]
        {
            use std::ffi::{c_int, c_void};
            const MADV_HUGEPAGE: c_int = 14;
            unsafe extern "C" {
                fn madvise(address: *mut c_void, len: usize, advice: c_int) -> c_int;
            }
            // SAFETY: the range is inside `memory`, and the advice changes no contents.
            unsafe { madvise(start.add(skipped).cast(), (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE) };
        }
    }
}
