// Keeps a program resident. It stops just before `main`, and forks a copy that goes on for each request.
//
// LD_PRELOAD names this library. By then the program's own libraries are loaded, relocated and initialised.

#include "protocol.h"

#include <dlfcn.h>
#include <poll.h>
#include <sys/signalfd.h>

typedef int main_function(int, char **, char **);
typedef int start_function(main_function *, int, char **, void *, void *, void *, void *);

// A copy that is running, and the client that waits for its end.
struct copy {
    pid_t pid;
    int client;
    struct copy *next;
};

static main_function *real_main;
static struct copy *copies;
static struct request request;

static int checked(int result) {
    if (result < 0) {
        give_up();
    }
    return result;
}

static void *allocated(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        give_up();
    }
    return memory;
}

// False if the client has gone without a request.
static bool receive_request(int client, int descriptors[DESCRIPTORS]) {
    union descriptors control = {0};
    struct iovec body = {&request, sizeof request};
    struct msghdr message = {
        .msg_iov = &body, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    if (recvmsg(client, &message, 0) <= 0 || control.header.cmsg_len != CMSG_LEN(DESCRIPTORS * sizeof(int))) {
        return false;
    }
    memcpy(descriptors, CMSG_DATA(&control.header), DESCRIPTORS * sizeof(int));
    return true;
}

// Gives the next words of the request as a list that ends in a null pointer.
static char **take_words(char **next, int count) {
    char **words = allocated(count + 1, sizeof *words);
    for (int index = 0; index < count; index++) {
        words[index] = *next;
        *next += strlen(*next) + 1;
    }
    return words;
}

// Takes on the client's surroundings, and runs the program.
static _Noreturn void become_copy(int client) {
    int descriptors[DESCRIPTORS];
    if (!receive_request(client, descriptors)) {
        give_up();
    }
    for (int stream = 0; stream < STREAMS; stream++) {
        checked(dup2(descriptors[stream], stream));
    }
    checked(fchdir(descriptors[STREAMS]));
    closefrom(STREAMS);
    umask(request.umask);
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        checked(setrlimit(resource, &request.limits[resource]));
    }
    sigset_t none;
    sigemptyset(&none);
    checked(sigprocmask(SIG_SETMASK, &none, NULL));

    char *next = request.words;
    char **arguments = take_words(&next, request.arguments);
    environ = take_words(&next, request.variables);
    exit(real_main(request.arguments, arguments, environ));
}

static void start_copy(int listener) {
    int client = checked(accept(listener, NULL, NULL));
    pid_t pid = checked(fork());
    if (pid == 0) {
        become_copy(client);
    }
    struct copy *copy = allocated(1, sizeof *copy);
    *copy = (struct copy){pid, client, copies};
    copies = copy;
}

static void report_ended_copies(int signals) {
    struct signalfd_siginfo signal;
    checked((int)read(signals, &signal, sizeof signal));
    struct copy **link = &copies;
    while (*link) {
        struct copy *copy = *link;
        int status = 0;
        if (checked(waitpid(copy->pid, &status, WNOHANG)) == 0) {
            link = &copy->next;
            continue;
        }
        send(copy->client, &status, sizeof status, MSG_NOSIGNAL);
        close(copy->client);
        *link = copy->next;
        free(copy);
    }
}

static int serve(int count, char **arguments, char **variables) {
    (void)count, (void)arguments, (void)variables;
    struct sockaddr_un address = {0};
    if (!find_address(&address)) {
        return EXIT_FAILURE;
    }
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    checked(sigprocmask(SIG_BLOCK, &child, NULL));
    int signals = checked(signalfd(-1, &child, 0));
    int listener = checked(socket(AF_UNIX, SOCK_SEQPACKET, 0));
    unlink(address.sun_path);
    checked(bind(listener, (struct sockaddr *)&address, sizeof address));
    checked(listen(listener, SOMAXCONN));
    for (;;) {
        struct pollfd events[] = {{.fd = listener, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
        checked(poll(events, 2, -1));
        if (events[0].revents) {
            start_copy(listener);
        }
        if (events[1].revents) {
            report_ended_copies(signals);
        }
    }
}

// The C library's own start, with `serve` in place of `main`.
int __libc_start_main(main_function *main, int count, char **arguments, void *init, void *fini, void *loader_fini,
                      void *stack_end) {
    real_main = main;
    start_function *start = (start_function *)dlsym(RTLD_NEXT, "__libc_start_main");
    return start(serve, count, arguments, init, fini, loader_fini, stack_end);
}
