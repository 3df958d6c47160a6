/* The program that uses the library gives this its external definition. */
inline int clamp(int value) { return value < 0 ? 0 : value; }
