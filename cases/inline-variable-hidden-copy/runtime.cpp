#include "runtime.hpp"

void Runtime::start() { devices = 2; }
