#define STEP(k) a = a > k##.0f ? a * x - k##.5f : a * 0.75f + x;
#define STEP6(k) STEP(k##1) STEP(k##2) STEP(k##3) STEP(k##4) STEP(k##5) STEP(k##6)
#define STEP36(k) STEP6(k##1) STEP6(k##2) STEP6(k##3) STEP6(k##4) STEP6(k##5) STEP6(k##6)

// Long enough to pass the GPU inliner's threshold, which is eleven times the host's.
LF_INLINE float reduce_angle(float x) {
  float a = x;
  STEP36(1) STEP36(2) STEP36(3) STEP36(4) STEP36(5) STEP36(6) STEP36(7) STEP36(8)
  return a;
}
