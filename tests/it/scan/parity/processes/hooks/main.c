int from_a(void);

int main(void) { return from_a() != 8; }
