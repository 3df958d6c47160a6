#include "memory.hpp"

void *argument(Memory &memory) { return allocate_once(memory) ? nullptr : memory.device; }
