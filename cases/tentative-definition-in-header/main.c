#include "log.h"

int main(void) {
  louder();
  return verbosity != 1;
}
