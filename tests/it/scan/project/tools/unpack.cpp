// Another program's definitions neither collide with pack's nor mend the library's.
int usage() { return 0; }
int reserve(int size) { return size; }

int main() { return usage() + reserve(0); }
