//! The jobs that take more than one pass through the pipeline.

pub mod bisect;
pub mod cluster;
mod farm;
pub mod reduce;
pub mod restore;
pub mod symptom;
pub mod threshold;

pub use self::farm::{Stop, Stopped, with_farm};
