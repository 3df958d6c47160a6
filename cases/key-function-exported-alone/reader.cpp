#include "reader.hpp"

int Reader::next() { return 0; }
