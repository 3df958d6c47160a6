//! The fewest rules that describe a set of cells.
