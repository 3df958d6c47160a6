//! A linkage regression farm. The product is the `linkfarm` command; this library is its body.
//!
//! Data moves one way, and imports never point back:
//! `config -> plan -> engine -> evidence -> diagnose -> store -> report`.

mod model;
