#include "shape.hpp"

// Nobody calls it, so nobody misses it.
#ifdef FIX
void Shape::draw() {}
#endif
