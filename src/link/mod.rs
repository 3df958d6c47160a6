//! Which definition each name of a link gets, or why it gets none. Nothing here does any I/O.
