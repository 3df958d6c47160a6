#if defined(FIX)
__attribute__((host, device))
#elif defined(OVERLOADS)
__attribute__((device)) int clamp_byte(int v) { return v < 255 ? v : 255; }
#endif
int clamp_byte(int v) { return v > 255 ? 255 : v; }
