//! No fault may give a wrong cell, a cached wrong result, a lost earlier run or a leftover container.

mod cache;
mod edits;
mod machine;
mod outages;
mod runaways;
mod signals;
mod tracer;
