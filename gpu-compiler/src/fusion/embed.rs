//! The IR that a kernel carries into the program, for fusion. Only the same build of this crate reads it.

use nanoserde::{DeBin, SerBin};

use crate::Line;
use crate::analysis::sharing::{WorkLoop, work_loops};
use crate::ir::*;
use crate::passes::Mapping;

/// A larger kernel gains little from saving a trip through memory.
const SIZE_LIMIT: usize = 2000;

#[derive(SerBin, DeBin)]
pub struct Embedded {
    pub kernel: Kernel,
    pub mapping: Mapping,
    pub target: Target,
    files: Vec<String>,
    /// The file and the line of each location.
    lines: Vec<(u32, u32)>,
}

/// The bytes of a flattened kernel, which are none if it can never be fused.
pub(crate) fn embed(kernel: &Kernel, mapping: Mapping, target: Target, all_lines: &[Line]) -> Vec<u8> {
    if grid_loop(kernel).is_none() || size(&kernel.body) > SIZE_LIMIT {
        return Vec::new();
    }
    let (mut files, mut lines) = (Vec::<String>::new(), Vec::new());
    for Line { file, number } in all_lines {
        if files.last().is_none_or(|last| *last != **file) {
            files.push(file.to_string());
        }
        lines.push((files.len() as u32 - 1, *number));
    }
    Embedded { kernel: kernel.clone(), mapping, target, files, lines }.serialize_bin()
}

/// The loop that fusion joins. Loops within a block may follow it, as they do in a reduction.
pub(super) fn grid_loop(kernel: &Kernel) -> Option<WorkLoop<'_>> {
    let mut loops = work_loops(kernel).into_iter();
    let first = loops.next().filter(|first| first.work == Work::Grid && first.unconditional)?;
    loops.all(|later| matches!(later.work, Work::Threads | Work::Lanes)).then_some(first)
}

impl Embedded {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        Self::deserialize_bin(bytes).ok()
    }

    pub fn lines(&self) -> Vec<Line> {
        let files = Vec::from_iter(self.files.iter().map(|file| std::rc::Rc::<str>::from(&**file)));
        self.lines.iter().map(|&(file, number)| Line { file: files[file as usize].clone(), number }).collect()
    }
}
