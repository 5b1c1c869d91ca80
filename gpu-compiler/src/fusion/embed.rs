//! The IR that a kernel carries into the program, for fusion. Only the same build of this crate reads it.

use nanoserde::{DeBin, SerBin};

use crate::Line;
use crate::analysis::sharing::work_loops;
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
    let has_one_loop = matches!(&work_loops(kernel)[..], [only] if only.work == Work::Grid && only.unconditional);
    if !has_one_loop || size(&kernel.body) > SIZE_LIMIT {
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

impl Embedded {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        Self::deserialize_bin(bytes).ok()
    }

    pub fn lines(&self) -> Vec<Line> {
        let files = Vec::from_iter(self.files.iter().map(|file| std::rc::Rc::<str>::from(&**file)));
        self.lines.iter().map(|&(file, number)| Line { file: files[file as usize].clone(), number }).collect()
    }
}
