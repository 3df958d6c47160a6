//! The evidence and findings of files that are already built.
