#include "helper.h"

// To see cells fail, declare `int helper(int);` here and call it.
int main() { return entry(20) == 41 ? 0 : 1; }
