#include "units.h"

Sizes unit_sizes;
