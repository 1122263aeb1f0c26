#include "protocol.h"

#include "xiloop.h"

#include <string.h>

#define OK "OK\n"
#define BAD_NUMBER "ERR not a decimal within the range of a float\n"
#define READS_TEXT "XILOOP_READS=" XILOOP_TEXT(XILOOP_READS)
#define WRITES_TEXT "XILOOP_WRITES=" XILOOP_TEXT(XILOOP_WRITES)

/* xiloop_step is not told the lengths of its arrays, so a controller may have more signals than
 * the build was set up for. Both arrays end in this many spare elements, where a stray read gives
 * NaN and a stray write is noticed. */
#define SPARE 16

/* Quiet NaNs. No arithmetic on numbers gives the payload of UNWRITTEN_BITS. */
#define NAN_BITS UINT32_C(0x7fc00000)
#define UNWRITTEN_BITS UINT32_C(0x7fd5aa55)

static void fill(float *values, size_t count, uint32_t bits) {
    for (size_t i = 0; i < count; i++) { memcpy(&values[i], &bits, sizeof bits); }
}

static bool was_written(const float *value) {
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits != UNWRITTEN_BITS;
}

static size_t count_words(const char *text) {
    size_t count = 0;
    for (char before = ' '; *text != '\0'; before = *text++) {
        if (before == ' ' && *text != ' ') { count++; }
    }
    return count;
}

/* Cuts the first word off `*text`. It is empty if there is none. */
static const char *take_word(char **text) {
    char *start = *text;
    while (*start == ' ') { start++; }
    char *end = start;
    while (*end != ' ' && *end != '\0') { end++; }
    *text = *end == '\0' ? end : end + 1;
    *end = '\0';
    return start;
}

static const char *answer_reset(xiloop_link *link, const char *arguments) {
    if (count_words(arguments) != 0) { return "ERR R takes nothing\n"; }
    xiloop_reset();
    link->seen_reset = true;
    return OK;
}

static const char *answer_parameter(char *arguments) {
    float value;
    if (count_words(arguments) != 2) { return "ERR P takes a name and a number\n"; }
    const char *name = take_word(&arguments);
    if (!xiloop_parse_float(take_word(&arguments), &value)) { return BAD_NUMBER; }
    return xiloop_set(name, value) == 0 ? OK : "ERR unknown parameter\n";
}

static const char *answer_setpoint(char *arguments) {
    float value;
    if (count_words(arguments) != 1) { return "ERR S takes a number\n"; }
    if (!xiloop_parse_float(take_word(&arguments), &value)) { return BAD_NUMBER; }
    return xiloop_set("setpoint", value) == 0 ? OK : "ERR the controller has no setpoint\n";
}

static const char *print_writes(const float writes[XILOOP_WRITES + SPARE], char *reply) {
    for (size_t i = XILOOP_WRITES; i < XILOOP_WRITES + SPARE; i++) {
        if (was_written(&writes[i])) { return "ERR the controller wrote past " WRITES_TEXT "\n"; }
    }
    char *end = reply;
    for (size_t i = 0; i < XILOOP_WRITES; i++) {
        if (!was_written(&writes[i])) { return "ERR a write was not set; " WRITES_TEXT "\n"; }
        end = xiloop_format_float(end, writes[i]);
        *end++ = ' ';
    }
    end[-1] = '\n';
    *end = '\0';
    return reply;
}

static const char *answer_tick(xiloop_link *link, char *arguments) {
    /* A board that restarts in mid-run would otherwise carry on at its default parameters. */
    if (!link->seen_reset) { return "ERR no R since the device started\n"; }

    float reads[XILOOP_READS + SPARE];
    float writes[XILOOP_WRITES + SPARE];
    float dt;
    fill(reads, XILOOP_READS + SPARE, NAN_BITS);
    fill(writes, XILOOP_WRITES + SPARE, UNWRITTEN_BITS);

    if (count_words(arguments) != XILOOP_READS + 1) {
        return "ERR T takes " READS_TEXT " numbers, then dt\n";
    }
    for (int i = 0; i < XILOOP_READS; i++) {
        if (!xiloop_parse_float(take_word(&arguments), &reads[i])) { return BAD_NUMBER; }
    }
    if (!xiloop_parse_float(take_word(&arguments), &dt)) { return BAD_NUMBER; }
    if (dt <= 0.0f) { return "ERR dt must be above 0\n"; }

    xiloop_step(reads, writes, dt);
    return print_writes(writes, link->reply);
}

static const char *answer(xiloop_link *link) {
    if (link->overlong) { return "ERR line too long\n"; }
    if (link->length > 0 && link->line[link->length - 1] == '\r') { link->length--; }
    /* A NUL from line noise would otherwise cut a number short and leave it valid. */
    for (size_t i = 0; i < link->length; i++) {
        const uint8_t byte = (uint8_t)link->line[i];
        if (byte < ' ' || byte > '~') { return "ERR not printable ASCII\n"; }
    }
    link->line[link->length] = '\0';

    char *arguments = link->line;
    const char *verb = take_word(&arguments);
    if (strcmp(verb, "T") == 0) { return answer_tick(link, arguments); }
    if (strcmp(verb, "S") == 0) { return answer_setpoint(arguments); }
    if (strcmp(verb, "P") == 0) { return answer_parameter(arguments); }
    if (strcmp(verb, "R") == 0) { return answer_reset(link, arguments); }
    if (strcmp(verb, "I") == 0) {
        return count_words(arguments) == 0 ? link->identity : "ERR I takes nothing\n";
    }
    return "ERR unknown request\n";
}

static void begin_line(xiloop_link *link) {
    link->length = 0;
    link->overlong = false;
}

void xiloop_link_start(xiloop_link *link, const char *identity) {
    link->identity = identity;
    link->seen_reset = false;
    begin_line(link);
    xiloop_reset();
}

const char *xiloop_link_feed(xiloop_link *link, uint8_t byte) {
    if (byte == '\n') {
        const char *reply = answer(link);
        begin_line(link);
        return reply;
    }
    if (link->length < XILOOP_LINE_MAX) {
        link->line[link->length++] = (char)byte;
    } else {
        link->overlong = true;
    }
    return NULL;
}
