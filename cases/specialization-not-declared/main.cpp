#include "stride.hpp"

// Exits 1 if it ran the primary template.
int main() { return stride<char>() != 16; }
