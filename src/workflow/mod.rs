//! What the commands do, one module for each job. They work through the pipeline and the store, tell an
//! [`Observer`] how it goes, and give back a result for `report` to render.

pub mod accept;
pub mod adopt;
mod alone;
pub mod bisect;
pub mod check;
pub mod cluster;
mod destination;
pub mod doctor;
mod error;
pub mod failing;
mod farm;
pub mod fix;
pub mod history;
pub mod hunt;
pub mod inspect;
pub mod link;
pub mod nightly;
pub mod reduce;
pub mod repro;
mod restore;
pub mod run;
pub mod scan;
pub mod schedule;
pub mod start;
pub mod stored;
pub mod toolchains;
pub mod tried;
pub mod why;
mod workspace;

pub use self::{
    error::{Error, Result},
    farm::{Stop, Stopped, with_farm},
    workspace::{Observer, Workspace},
};
