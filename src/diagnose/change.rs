//! What changed in a cell since an earlier run, and why.
