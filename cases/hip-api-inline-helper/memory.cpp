#include <hip/hip_runtime_api.h>

#include "memory.hpp"

LF_INLINE int allocate_once(Memory &memory) {
  return memory.device ? hipSuccess : hipMalloc(&memory.device, memory.size);
}

int clear(Memory &memory) {
  if (int error = allocate_once(memory)) return error;
  return hipMemset(memory.device, 0, memory.size);
}
