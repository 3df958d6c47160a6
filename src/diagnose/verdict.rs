//! How a cell stands against its rules.
