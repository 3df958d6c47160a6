__attribute__((host, device)) int clamp_byte(int v);

// `used` keeps it through the device link, as a kernel would be kept.
__attribute__((device, used)) void saturate(int *p) { *p = clamp_byte(*p); }

int main() { return clamp_byte(0); }
