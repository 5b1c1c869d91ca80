//! Sharing streams and memory with other libraries, without copies.
//!
//! | To | Call |
//! |---|---|
//! | Launch on another library's stream | [`Stream::from_cudarc`], [`Device::adopt_stream`](crate::Device::adopt_stream) |
//! | Launch on its memory | [`Stream::borrow_cudarc`], [`Stream::foreign`], [`Stream::foreign_mut`] |
//! | Lend it a stream | [`Stream::to_cudarc`], [`Stream::as_raw`] |
//! | Lend it memory | [`Stream::lend`], and [`external`] for a call that is a graph node too |

mod borrow;
#[cfg(feature = "dlpack")]
mod dlpack;
mod external;
mod foreign;
mod lend;
mod stream;

pub use borrow::Borrower;
pub use cudarc;
#[cfg(feature = "dlpack")]
pub use dlpack::DlpackType;
#[cfg(feature = "dlpack")]
pub use dlpark;
pub(crate) use external::External;
pub use external::external;
pub use foreign::{Foreign, ForeignMut};
pub use lend::{Lent, LentMut};

#[cfg(doc)]
use crate::Stream;
