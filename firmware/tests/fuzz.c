/* A libFuzzer target. Each input is a stream from the host, and each of its lines is also read by a
 * model of the protocol that is built on the C library, whose strtof and printf round correctly.
 * The two must agree on what is refused, on what reaches the controller, bit for bit, and on the
 * reply. */
#include "check.h"
#include "protocol.h"
#include "xiloop.h"

#include <math.h>
#include <string.h>

#define IDENTITY XILOOP_IDENTITY("fuzz")
#define DIGITS "0123456789"
#define MOST_WORDS (XILOOP_READS + 2)
#define TEXT_MAX (2 * XILOOP_LINE_MAX)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* What a line leads to. `calls` has the controller's calls as text, with numbers in hexadecimal. */
typedef struct {
    char calls[TEXT_MAX];
    char reply[TEXT_MAX];
} outcome;

static char calls[TEXT_MAX];

static void append(char *text, const char *more) {
    CHECK(strlen(text) + strlen(more) < TEXT_MAX, "no room for `%s` after `%s`", more, text);
    memcpy(text + strlen(text), more, strlen(more) + 1);
}

static void append_call(char *text, const char *name, float value) {
    char number[32];
    snprintf(number, sizeof number, "=%a ", (double)value);
    append(text, name);
    append(text, number);
}

void xiloop_reset(void) {
    append(calls, "reset ");
}

int xiloop_set(const char *name, float value) {
    append_call(calls, name, value);
    return 0;
}

/* It echoes its reads, so that any float that can be read is also printed. */
void xiloop_step(const float *reads, float *writes, float dt) {
    for (int i = 0; i < XILOOP_READS; i++) { append_call(calls, "read", reads[i]); }
    append_call(calls, "dt", dt);
    for (int i = 0; i < XILOOP_WRITES; i++) { writes[i] = reads[i]; }
}

/* Of what strtof takes, these characters leave out only hexadecimals, `nan` and `inf`. */
static bool model_number(const char *word, float *value) {
    char *end;
    if (strlen(word) > XILOOP_PARSE_MAX || word[strspn(word, DIGITS "+-.eE")] != '\0') {
        return false;
    }
    *value = strtof(word, &end);
    return *end == '\0' && isfinite(*value);
}

static bool model_set(const char *name, const char *word, outcome *expected) {
    float value;
    if (!model_number(word, &value)) { return false; }
    append_call(expected->calls, name, value);
    append(expected->reply, "OK\n");
    return true;
}

static bool model_tick(char *const words[XILOOP_READS + 1], outcome *expected) {
    float values[XILOOP_READS + 1];
    for (int i = 0; i <= XILOOP_READS; i++) {
        if (!model_number(words[i], &values[i])) { return false; }
    }
    if (values[XILOOP_READS] <= 0.0f) { return false; }
    for (int i = 0; i <= XILOOP_READS; i++) {
        append_call(expected->calls, i < XILOOP_READS ? "read" : "dt", values[i]);
    }
    for (int i = 0; i < XILOOP_WRITES; i++) {
        char number[32];
        snprintf(number, sizeof number, "%.9g", (double)values[i]);
        append(expected->reply, number);
        append(expected->reply, i + 1 < XILOOP_WRITES ? " " : "\n");
    }
    return true;
}

/* Returns false for a line that must be refused. */
static bool model_line(const uint8_t *bytes, size_t length, bool *seen_reset, outcome *expected) {
    char line[XILOOP_LINE_MAX + 1] = "";
    if (length > XILOOP_LINE_MAX) { return false; }
    if (length > 0 && bytes[length - 1] == '\r') { length--; }
    for (size_t i = 0; i < length; i++) {
        if (bytes[i] < 0x20 || bytes[i] >= 0x7f) { return false; }
        line[i] = (char)bytes[i];
    }

    char *words[MOST_WORDS];
    int count = 0;
    for (char *word = strtok(line, " "); word != NULL; word = strtok(NULL, " ")) {
        if (count == MOST_WORDS) { return false; }
        words[count++] = word;
    }
    if (count == 0 || strlen(words[0]) != 1) { return false; }

    const char verb = words[0][0];
    if (verb == 'I' && count == 1) {
        append(expected->reply, IDENTITY);
        return true;
    }
    if (verb == 'R' && count == 1) {
        *seen_reset = true;
        append(expected->calls, "reset ");
        append(expected->reply, "OK\n");
        return true;
    }
    if (verb == 'S' && count == 2) { return model_set("setpoint", words[1], expected); }
    if (verb == 'P' && count == 3) { return model_set(words[1], words[2], expected); }
    return verb == 'T' && count == MOST_WORDS && *seen_reset && model_tick(words + 1, expected);
}

static bool is_one_error_line(const char *reply) {
    return strncmp(reply, "ERR ", 4) == 0 && strcspn(reply, "\n") == strlen(reply) - 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    xiloop_link link;
    bool seen_reset = false;
    size_t start = 0;
    xiloop_link_start(&link, IDENTITY);
    calls[0] = '\0';
    for (size_t at = 0; at < size; at++) {
        const char *reply = xiloop_link_feed(&link, data[at]);
        CHECK((reply != NULL) == (data[at] == '\n'), "replies are out of step at byte %zu", at);
        if (reply == NULL) { continue; }

        outcome expected = {"", ""};
        if (model_line(data + start, at - start, &seen_reset, &expected)) {
            CHECK(strcmp(reply, expected.reply) == 0, "replied %s, not %s", reply, expected.reply);
        } else {
            CHECK(is_one_error_line(reply), "a malformed request was answered with %s", reply);
        }
        CHECK(strcmp(calls, expected.calls) == 0, "called `%s`, not `%s`", calls, expected.calls);
        calls[0] = '\0';
        start = at + 1;
    }
    CHECK(calls[0] == '\0', "half a line called `%s`", calls);
    return 0;
}
