//! Layouts and templates, on every device that is present.

mod hardware;
mod layouts;
mod nodes;
mod sources;
mod text;
