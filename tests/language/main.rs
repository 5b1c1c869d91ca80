//! The kernel language, on every device present. The reference is the same function as rustc compiles it.

#![allow(clippy::all, unnecessary_transmutes, reason = "the odd ways to write something are what is being tested")]

#[macro_use]
mod support;

mod control;
mod data;
mod failures;
mod floats;
mod fusion;
mod integers;
mod items;
mod iterators;
mod loops;
mod packets;
mod safety;
mod slices;
mod threads;
