#include "port.hpp"

LF_INLINE int Port::number() const { return id; }

// This call is why the library has a copy of an inline number().
int Port::next() const { return number() + 1; }
