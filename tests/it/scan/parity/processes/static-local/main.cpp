#include "ticket.h"

int main() { return from_b(from_a(0)) != 2; }
