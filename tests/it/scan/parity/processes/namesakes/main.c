int from_a(void), from_b(void);

#if defined OWN_WIDTH
int width(void) { return 3; }
int main(void) { return width() != 3 || from_a() != 1 || from_b() != 2; }
#elif defined MOCK_WIDTH
int width(void) { return 3; }
int main(void) { return from_a() != 3 || from_b() != 2; }
#else
int main(void) { return from_a() != 1 || from_b() != 2; }
#endif
