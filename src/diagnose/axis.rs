//! Which axes explain the failures of a case.
