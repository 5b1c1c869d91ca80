//! A kernel behind a C function, which `triad.py` calls on PyTorch's tensors and current stream.

use std::cell::RefCell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::error::Error;
use std::ffi::{CString, c_char, c_int, c_void};
use std::sync::{Mutex, PoisonError};

use gpu_runtime::prelude::*;

#[kernel]
fn triad(a: &[f32], b: &[f32], scale: f32, out: &mut [f32]) {
    for i in grid(out.len()) {
        out[i] = a[i] + scale * b[i];
    }
}

/// Queues `out = a + scale * b` on `stream` of the GPU `device`, or runs it on the CPU if that is negative.
/// It returns null, or the text of an error, which lasts until this thread's next one.
///
/// # Safety
/// Each address must hold `len` floats on that device until the stream has run the kernel, and the stream must never
/// be destroyed. PyTorch's tensors and streams are like that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn launch_triad(
    device: c_int,
    stream: *mut c_void,
    a: *const f32,
    b: *const f32,
    scale: f32,
    out: *mut f32,
    len: usize,
) -> *const c_char {
    text_of_error(|| {
        if [a, b].iter().any(|input| input.addr().abs_diff(out.addr()) / size_of::<f32>() < len) {
            return Err("`out` overlaps an input".into());
        }
        // SAFETY: the caller's promise, and `out` is apart from the inputs.
        unsafe {
            let stream = adopted(device, stream)?;
            Ok(triad(&stream, stream.foreign(a, len)?, stream.foreign(b, len)?, scale, stream.foreign_mut(out, len)?)?)
        }
    })
}

/// Each stream is adopted once, since that waits for the GPU.
///
/// # Safety
/// `raw` must be a stream of `device` that is never destroyed.
unsafe fn adopted(device: c_int, raw: *mut c_void) -> gpu_runtime::Result<Stream> {
    static STREAMS: Mutex<BTreeMap<(c_int, usize), Stream>> = Mutex::new(BTreeMap::new());
    let mut streams = STREAMS.lock().unwrap_or_else(PoisonError::into_inner);
    let stream = match (streams.entry((device, raw.addr())), usize::try_from(device)) {
        (Entry::Occupied(known), _) => known.into_mut(),
        // SAFETY: the caller's promise.
        (Entry::Vacant(new), Ok(ordinal)) => new.insert(unsafe { Device::cuda(ordinal)?.adopt_stream(raw)? }),
        (Entry::Vacant(new), Err(_)) => new.insert(Device::cpu().stream()?),
    };
    Ok(stream.clone())
}

fn text_of_error(work: impl FnOnce() -> Result<(), Box<dyn Error>>) -> *const c_char {
    thread_local!(static TEXT: RefCell<CString> = RefCell::default());
    let Err(error) = work() else { return std::ptr::null() };
    TEXT.set(CString::new(error.to_string()).unwrap_or_default());
    TEXT.with_borrow(|text| text.as_ptr())
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;
    use std::ptr::null_mut;

    use super::launch_triad;

    #[test]
    fn it_runs_on_host_memory_and_refuses_an_output_that_overlaps() {
        let mut values = [1.0, 2.0, 10.0, 20.0, 0.0, 0.0];
        let start = values.as_mut_ptr();
        // SAFETY: all ranges are inside `values`, and an error is a C string.
        unsafe {
            assert!(launch_triad(-1, null_mut(), start, start.add(2), 0.5, start.add(4), 2).is_null());
            let error = launch_triad(-1, null_mut(), start, start.add(2), 0.5, start.add(3), 2);
            assert_eq!(CStr::from_ptr(error), c"`out` overlaps an input");
        }
        assert_eq!(values, [1.0, 2.0, 10.0, 20.0, 6.0, 12.0]);
    }
}
