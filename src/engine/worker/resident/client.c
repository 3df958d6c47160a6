// Hands a program's work to its resident copy, if it has one. Otherwise the program starts as usual.
//
// The loader runs a library that LD_AUDIT names before it opens any of the program's own.

#include "protocol.h"

#include <fcntl.h>
#include <stddef.h>

static struct request request;

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

// Whether a variable could give this program other libraries than its resident copy has.
static bool steers_the_loader(char **variables) {
    for (; *variables; variables++) {
        if (starts_with(*variables, "LD_") && strcmp(*variables, "LD_AUDIT=" FOLDER "/client.so") != 0) {
            return true;
        }
    }
    return false;
}

// Adds words to the request, and gives their number, or -1 if they do not fit.
static int add_words(char **words, size_t *used) {
    int count = 0;
    for (; words[count]; count++) {
        size_t size = strlen(words[count]) + 1;
        if (size > sizeof request.words - *used) {
            return -1;
        }
        memcpy(request.words + *used, words[count], size);
        *used += size;
    }
    return count;
}

static bool send_request(int server, char **arguments, char **variables) {
    size_t used = 0;
    request.arguments = add_words(arguments, &used);
    request.variables = add_words(variables, &used);
    if (request.arguments < 0 || request.variables < 0) {
        return false;
    }
    request.umask = umask(0);
    umask(request.umask);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        getrlimit(resource, &request.limits[resource]);
    }

    int folder = open(".", O_PATH);
    const int descriptors[DESCRIPTORS] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, folder};
    union descriptors control = {
        .header = {.cmsg_len = CMSG_LEN(sizeof descriptors), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS},
    };
    memcpy(CMSG_DATA(&control.header), descriptors, sizeof descriptors);
    struct iovec body = {&request, offsetof(struct request, words) + used};
    struct msghdr message = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    bool was_sent = sendmsg(server, &message, MSG_NOSIGNAL) >= 0;
    close(folder);
    return was_sent;
}

static _Noreturn void end_as_the_copy_does(int server) {
    int status = 0;
    bool has_answer = recv(server, &status, sizeof status, 0) == sizeof status;
    if (has_answer && WIFEXITED(status)) {
        _exit(WEXITSTATUS(status));
    }
    if (has_answer) {
        kill(getpid(), WTERMSIG(status));
    }
    give_up();
}

// glibc passes a constructor the arguments of `main`.
__attribute__((constructor)) static void hand_over(int count, char **arguments, char **variables) {
    (void)count;
    struct sockaddr_un address = {0};
    if (steers_the_loader(variables) || !find_address(&address)) {
        return;
    }
    int server = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    // A lower number would stand in the place of a stream that is closed.
    if (server >= STREAMS && connect(server, (struct sockaddr *)&address, sizeof address) == 0 &&
        send_request(server, arguments, variables)) {
        end_as_the_copy_does(server);
    }
    close(server);
}

// With this answer the loader drops the library, and audits nothing.
unsigned la_version(unsigned version) {
    (void)version;
    return 0;
}
