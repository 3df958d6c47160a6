template <class T> inline int digits(T) { return 3 * sizeof(T); }

template <> LF_INLINE int digits(bool) { return 1; }
