#include <hip/hip_runtime_api.h>

template <class T> void launch_zero(T *p);

int main() {
  void *memory;
  if (hipMalloc(&memory, sizeof(float)) != hipSuccess) return 1;
  launch_zero(static_cast<float *>(memory));
  return hipDeviceSynchronize();
}
