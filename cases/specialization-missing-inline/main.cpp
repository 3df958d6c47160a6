#include "digits.hpp"

int flag_digits();

int main() { return flag_digits() != digits(false); }
