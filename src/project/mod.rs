//! A real project's build, read into units and targets.
