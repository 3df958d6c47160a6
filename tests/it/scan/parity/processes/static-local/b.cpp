#include "ticket.h"

int from_b(int last) { return ticket(last); }
