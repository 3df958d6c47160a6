int dump_open(void);
int map_release(void);

int main(void) {
    dump_open();
    return map_release();
}
