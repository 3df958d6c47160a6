#ifdef FIX
extern
#endif
int verbosity;

void louder(void);
