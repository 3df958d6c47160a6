// What a program that is starting tells its resident copy. The answer is an int, the status that `wait` gave.

#define _GNU_SOURCE
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

// The three standard streams, and then the working folder.
enum { STREAMS = 3, DESCRIPTORS = STREAMS + 1 };

struct request {
    struct rlimit limits[RLIM_NLIMITS];
    mode_t umask;
    int arguments;
    int variables;
    // The arguments and then the variables, each ended by a zero. Only the part in use is sent.
    char words[1 << 16];
};

union descriptors {
    struct cmsghdr header;
    char room[CMSG_SPACE(DESCRIPTORS * sizeof(int))];
};

// linkfarm never takes this signal for a result. A client dies of it too when its copy or its server does.
static _Noreturn void give_up(void) {
    kill(getpid(), SIGKILL);
    abort();
}

// The socket is named after the program's file, so every link to that file leads to the same server.
static bool find_address(struct sockaddr_un *address) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) {
        return false;
    }
    for (char *slash = strchr(program, '/'); slash; slash = strchr(slash, '/')) {
        *slash = '_';
    }
    address->sun_family = AF_UNIX;
    int length = snprintf(address->sun_path, sizeof address->sun_path, "%s/%s", FOLDER, program);
    return length < (int)sizeof address->sun_path;
}
