static LF_INLINE float square(float v) { return v * v; }

__attribute__((optimize("fast-math"))) float energy(const float *samples, int count) {
  float sum = 0;
  for (int i = 0; i < count; i++) sum += square(samples[i]);
  return sum;
}
