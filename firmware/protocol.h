/* The device's side of the line protocol. It does no input or output: a port feeds it the bytes
 * that arrive and sends the replies that it returns. */
#ifndef XILOOP_PROTOCOL_H
#define XILOOP_PROTOCOL_H

#include "number.h"
#include "settings.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The most bytes before a request's LF: a `T` with every number at full length, and 64 more, so
 * that a `P` with a long name fits whatever XILOOP_READS is. */
#define XILOOP_LINE_MAX (64 + (XILOOP_READS + 1) * (XILOOP_PARSE_MAX + 1))

typedef struct {
    const char *identity;
    char line[XILOOP_LINE_MAX + 1];
    size_t length;
    bool overlong;
    bool seen_reset;
    char reply[XILOOP_WRITES * (XILOOP_FORMAT_MAX + 1) + 1];
} xiloop_link;

/* Two steps, so that a macro is expanded before it is quoted. */
#define XILOOP_QUOTE(text) #text
#define XILOOP_TEXT(macro) XILOOP_QUOTE(macro)

/* The reply to `I`, for a port named by a string literal. */
// clang-format off
#define XILOOP_IDENTITY(port)                         \
    "xiloop-firmware port=" port                      \
    " controller=" XILOOP_TEXT(XILOOP_CONTROLLER)     \
    " reads=" XILOOP_TEXT(XILOOP_READS)               \
    " writes=" XILOOP_TEXT(XILOOP_WRITES) "\n"
// clang-format on

/* Starts a link and resets the controller. `identity` comes from XILOOP_IDENTITY. */
void xiloop_link_start(xiloop_link *link, const char *identity);

/* Takes one byte from the host. Returns NULL until a line ends, and then exactly one line to send
 * back, LF included, which is valid until the next call. A malformed request is answered with
 * `ERR` and a reason, and never reaches the controller. */
const char *xiloop_link_feed(xiloop_link *link, uint8_t byte);

#ifdef __cplusplus
}
#endif

#endif
