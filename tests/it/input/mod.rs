//! Input as people save it, input past the limits, and the commands that write input.

mod as_given;
mod limits;
mod saved;
mod schemas;
mod starting;
