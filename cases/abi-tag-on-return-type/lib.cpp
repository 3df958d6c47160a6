#include "text.hpp"

Text describe(int code) { return {code ? "failed" : ""}; }
