float energy(const float *samples, int count);

int main(void) {
  float samples[2] = {3, 4};
  return energy(samples, 2) != 25;
}
