//! Sandboxes, images, and the ways of reaching a Docker engine.

mod fetched;
mod images;
mod packages;
pub mod proxy;
mod residents;
pub mod rig;
mod sandbox;
pub mod transports;
