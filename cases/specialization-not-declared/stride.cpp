#include "stride.hpp"

template <> int stride<char>() { return 16; }
