extern "C" int stride();

inline int advance() { static int place; return place += stride(); }
