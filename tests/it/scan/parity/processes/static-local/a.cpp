#include "ticket.h"

int from_a(int last) { return ticket(last); }
