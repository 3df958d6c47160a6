template <class T> int stride() { return sizeof(T); }

#ifdef FIX
template <> int stride<char>();
#endif
