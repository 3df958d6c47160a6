#include "port.hpp"

int main() { return Port{7}.number() != 7; }
