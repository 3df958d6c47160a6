#if defined(__HIP_DEVICE_COMPILE__) || defined(FIX)
#define BOTH_SIDES __attribute__((host, device))
#else
#define BOTH_SIDES
#endif

BOTH_SIDES LF_INLINE int lane_of(int thread) { return thread % 64; }

__attribute__((device, used)) void locate(int *p) { *p = lane_of(*p); }

int main() {}
