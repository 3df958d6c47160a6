//! Input as people save it, input past the limits, and the commands that write input.

mod limits;
mod saved;
mod schemas;
mod starting;
