struct Sizes {
    int *values;
    Sizes() : values(new int[2]{1, 1024}) {}
    ~Sizes() { delete[] values; }
};

extern Sizes unit_sizes;
