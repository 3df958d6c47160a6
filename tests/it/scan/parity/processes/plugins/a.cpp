#include "place.h"

extern "C" int enter() { return advance(); }
