#include "options.hpp"

int configure(Options chosen) { return chosen.level; }

int configure_default() { return configure(Options{1}); }
