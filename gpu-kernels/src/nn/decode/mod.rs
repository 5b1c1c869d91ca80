//! A transformer's step for one token. Its kernels are short and bound by memory, so each does several things, and asks
//! for its weights before the kernel in front of it has ended.

mod attention;
mod embedding;
mod matvec;

pub use attention::{Heads, attend};
pub use embedding::embed;
pub use matvec::{Finish, Projection, matvec};
