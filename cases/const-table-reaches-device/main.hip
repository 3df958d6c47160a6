#ifdef FIX
#define CONST
#else
#define CONST const
#endif

struct Menu {
  using Action = int (Menu::*)();
  static CONST Action actions[1];
  int open();
};

CONST Menu::Action Menu::actions[1] = {&Menu::open};

int Menu::open() { return 0; }

int main() { return (Menu().*Menu::actions[0])(); }
