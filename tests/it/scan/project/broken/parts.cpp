static int secret() { return 1; }
extern "C" int started() { return secret(); }
int scale(int value) { return value; }
inline int forgotten(int value) { return value; }
int total = 2;
