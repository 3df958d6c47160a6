#include "twice.hpp"

int main() { return twice(2) != 4; }
