LF_INLINE unsigned swap_bytes(unsigned v) { return (v & 0xff) << 8 | v >> 8; }
