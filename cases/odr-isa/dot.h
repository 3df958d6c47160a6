#pragma once
#ifdef FIX
static
#endif
inline float dot(const float *a, int n) { float s = 0; while (n--) s += a[n] * a[n]; return s; }
inline int half(int n) { return n / 2; }
