//! Layouts and templates, on every device that is present.

mod layouts;
