//! Layouts and templates, on every device that is present.

mod hardware;
mod layouts;
#[path = "名前.rs"]
mod names;
mod nodes;
mod sources;
mod text;
