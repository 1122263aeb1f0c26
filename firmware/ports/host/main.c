/* The native port, for POSIX: the line protocol over loopback TCP, or standard input and output. */
#define _POSIX_C_SOURCE 200809L

#include "protocol.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define DEFAULT_PORT 5555
#define EXIT_USAGE 2

static int fail(const char *action) {
    fprintf(stderr, "xiloop-host: cannot %s: %s\n", action, strerror(errno));
    return EXIT_FAILURE;
}

static bool send_text(int output, const char *text) {
    while (*text != '\0') {
        const ssize_t sent = write(output, text, strlen(text));
        if (sent < 0 && errno != EINTR) { return false; }
        if (sent > 0) { text += sent; }
    }
    return true;
}

/* Answers requests until the input ends (true) or the link breaks (false). */
static bool serve(int input, int output) {
    xiloop_link link;
    xiloop_link_start(&link, XILOOP_IDENTITY("host"));
    for (;;) {
        uint8_t bytes[512];
        const ssize_t count = read(input, bytes, sizeof bytes);
        if (count == 0) { return true; }
        if (count < 0 && errno != EINTR) { return false; }
        for (ssize_t i = 0; i < count; i++) {
            const char *reply = xiloop_link_feed(&link, bytes[i]);
            if (reply != NULL && !send_text(output, reply)) { return false; }
        }
    }
}

static int serve_stdio(void) {
    /* What the controller prints goes to standard error, where it cannot pass for a reply. */
    const int replies = dup(STDOUT_FILENO);
    if (replies < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        return fail("redirect standard output");
    }
    return serve(STDIN_FILENO, replies) ? EXIT_SUCCESS : fail("reach the host");
}

static int serve_tcp(uint16_t port) {
    const int on = 1;
    struct sockaddr_in address = {.sin_family = AF_INET};
    socklen_t size = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(port);

    const int server = socket(AF_INET, SOCK_STREAM, 0);
    if (server < 0 || setsockopt(server, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(server, (struct sockaddr *)&address, size) != 0 || listen(server, SOMAXCONN) != 0 ||
        getsockname(server, (struct sockaddr *)&address, &size) != 0) {
        fprintf(stderr, "xiloop-host: cannot listen on port %d: %s; --port 0 picks a free one\n",
                port, strerror(errno));
        return EXIT_FAILURE;
    }
    printf("listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);

    for (;;) {
        const int client = accept(server, NULL, NULL);
        if (client < 0) {
            if (errno == EINTR || errno == ECONNABORTED) { continue; }
            return fail("accept a connection");
        }
        /* A client that vanishes ends only its own turn. */
        if (setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) == 0) {
            serve(client, client);
        }
        close(client);
    }
}

static bool parse_port(const char *text, uint16_t *port) {
    char *end;
    const long value = strtol(text, &end, 10);
    *port = (uint16_t)value;
    return end != text && *end == '\0' && value >= 0 && value <= UINT16_MAX;
}

int main(int argc, char **argv) {
    uint16_t port;
    signal(SIGPIPE, SIG_IGN);
    if (argc == 1) { return serve_tcp(DEFAULT_PORT); }
    if (argc == 2 && strcmp(argv[1], "--stdio") == 0) { return serve_stdio(); }
    if (argc == 3 && strcmp(argv[1], "--port") == 0 && parse_port(argv[2], &port)) {
        return serve_tcp(port);
    }
    fprintf(stderr,
            "usage: xiloop-host [--port N | --stdio]\n"
            "  --port N  listen on 127.0.0.1 (default %d; 0 picks a free port)\n"
            "  --stdio   answer standard input on standard output\n",
            DEFAULT_PORT);
    return EXIT_USAGE;
}
