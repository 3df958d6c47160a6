#include "options.hpp"

int main() { return configure(Options{0}); }
