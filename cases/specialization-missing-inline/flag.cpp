#include "digits.hpp"

int flag_digits() { return digits(true); }
