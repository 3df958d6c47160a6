// What the HIP 6 headers expect of the compiler, and clang 23 no longer provides.
#if defined(__HIP__) && __clang_major__ >= 23

#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif

extern "C" {
__attribute__((device, const)) double __ocml_ceil_f64(double);
__attribute__((device, const)) double __ocml_floor_f64(double);
__attribute__((device, const)) double __ocml_rint_f64(double);
}

#endif
