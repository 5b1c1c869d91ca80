//! Tensor cores, and the asynchronous copies that feed them.
//!
//! Everything here also has a portable form, which gives the same results slowly on the CPU and on other GPUs.
//!
//! | Step | From `sm_80` | On `sm_90a` |
//! |---|---|---|
//! | [`Matrices`] to a [`Tile`] | [`Tile::start_copy`] | [`TensorMap::load`] |
//! | Waiting for it | [`commit_copies`], [`wait_for_copies`] | [`Barrier`] |
//! | Multiplying | [`Left`], [`Right`], [`Sums`] | [`GroupSums`] |

mod barrier;
mod fragment;
mod map;
mod meeting;
mod operand;
mod tile;
mod warpgroup;

pub use self::barrier::Barrier;
pub use self::fragment::{Dot, Left, Right, Sums};
pub use self::map::TensorMap;
pub use self::meeting::{exchange, meet};
pub use self::operand::{Corner, Matrices, Operand};
pub use self::tile::{Tile, commit_copies, wait_for_copies};
pub use self::warpgroup::GroupSums;

/// The module path and the text of each file, for the kernel compiler.
#[doc(hidden)]
pub const SOURCES: &[(&str, &str)] = &[
    ("tensor", include_str!("mod.rs")),
    ("tensor::barrier", include_str!("barrier.rs")),
    ("tensor::fragment", include_str!("fragment.rs")),
    ("tensor::map", include_str!("map.rs")),
    ("tensor::meeting", include_str!("meeting.rs")),
    ("tensor::operand", include_str!("operand.rs")),
    ("tensor::tile", include_str!("tile.rs")),
    ("tensor::warpgroup", include_str!("warpgroup.rs")),
];
