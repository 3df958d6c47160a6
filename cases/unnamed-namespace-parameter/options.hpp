#ifdef FIX
inline namespace options {
#else
namespace {
#endif
struct Options {
  int level;
};
}

int configure(Options chosen);
