#include <hip/hip_runtime.h>

template <class T> __global__ void zero(T *p) { *p = 0; }

template <class T> inline void launch_zero(T *p) { zero<<<1, 1>>>(p); }

#ifdef FIX
template void launch_zero(float *);
#endif

void warm_up(float *p) { launch_zero(p); }
