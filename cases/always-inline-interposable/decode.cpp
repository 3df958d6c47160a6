LF_INLINE int advance(const unsigned char *&cursor) { return *cursor++; }

int decode(const unsigned char *cursor) {
  int high = advance(cursor);
  return high << 8 | advance(cursor);
}
