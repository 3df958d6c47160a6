//! Runs on disk, and their history.
