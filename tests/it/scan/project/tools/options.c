#include "../filter/filter.h"

extern int clamp(int value);
int verbose;
