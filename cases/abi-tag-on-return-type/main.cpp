#include "text.hpp"

int main() { return describe(0).bytes[0]; }
