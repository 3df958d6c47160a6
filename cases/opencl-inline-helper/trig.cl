#include "reduce.h"

float sine(float x) { return reduce_angle(x); }

float cosine(float x) { return reduce_angle(x + 1.5f); }
