struct Memory {
  void *device;
  unsigned long size;
};

int allocate_once(Memory &memory);
