/* The protocol, built for three reads and two writes, around a fake that misbehaves on request. */
#include "protocol.h"
#include "check.h"
#include "xiloop.h"

#include <string.h>

static struct {
    int calls;
    int resets;
    bool has_setpoint;
    int first_read;
    int write_count;
    float setpoint;
    float gain;
} fake;

static xiloop_link link;

void xiloop_reset(void) {
    fake.calls++;
    fake.resets++;
}

int xiloop_set(const char *name, float value) {
    fake.calls++;
    if (strcmp(name, "gain") == 0) {
        fake.gain = value;
    } else if (strcmp(name, "setpoint") == 0 && fake.has_setpoint) {
        fake.setpoint = value;
    } else {
        return 1;
    }
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    fake.calls++;
    writes[0] = fake.gain * reads[fake.first_read];
    for (int i = 1; i < fake.write_count; i++) {
        writes[i] = fake.setpoint + 100 * reads[1] + 10 * reads[2] + dt;
    }
}

static const char *ask_bytes(const char *line, size_t length) {
    for (size_t i = 0; i < length; i++) {
        CHECK(xiloop_link_feed(&link, (uint8_t)line[i]) == NULL, "`%s` was answered early", line);
    }
    const char *reply = xiloop_link_feed(&link, '\n');
    CHECK(reply != NULL, "`%s` was not answered", line);
    return reply;
}

static void expect(const char *line, const char *expected) {
    const char *reply = ask_bytes(line, strlen(line));
    CHECK(strcmp(reply, expected) == 0, "`%s` gave %s", line, reply);
}

static void begin_run(void) {
    memset(&fake, 0, sizeof fake);
    fake.has_setpoint = true;
    fake.write_count = 2;
    fake.gain = 1.0f;
    xiloop_link_start(&link, XILOOP_IDENTITY("test"));
    expect("R", "OK\n");
}

static void expect_refused(const char *line, size_t length) {
    const int calls = fake.calls;
    const char *reply = ask_bytes(line, length);
    CHECK(strncmp(reply, "ERR ", 4) == 0, "`%s` gave %s", line, reply);
    CHECK(fake.calls == calls, "`%s` reached the controller", line);
    expect("T 1 2 3 0.5", "1 230.5\n");
}

static void a_run_reaches_the_controller_in_order(void) {
    begin_run();
    CHECK(fake.resets == 2, "starting a link and R must each reset the controller");
    expect("I", "xiloop-firmware port=test controller=unnamed reads=3 writes=2\n");
    expect("P gain -2.5", "OK\n");
    expect("S 1e3", "OK\n");
    expect("T 1 2 3 0.5", "-2.5 1230.5\n");
    expect("T 1 2 3 0.5\r", "-2.5 1230.5\n");
    expect("  T  1 2   3 0.5 ", "-2.5 1230.5\n");
}

static void the_longest_request_and_reply_fit(void) {
    begin_run();
    expect("S -1e30", "OK\n");
    expect("T -1.1754943500000000000000000e-38 0.000000000000000000000000000000 "
           "0.000000000000000000000000000000 1.000000000000000000000000000000\r",
           "-1.17549435e-38 -1.00000002e+30\n");
}

static void malformed_requests_are_refused(void) {
    // clang-format off
    static const char *const lines[] = {
        "", " ", "\r", "X", "r", "RR", "R 1", "I 1", "R\r\r", "R\rR", "\xff\xfb\x01R",
        "P", "P gain", "P gain 1 2", "P gain x", "P gain nan", "P gain 1e39", "P gain 0,5",
        "S", "S 1 2", "S1", "S inf", "S\t1",
        "T", "T 1 2 0.5", "T 1 2 3 4 0.5", "T 1 x 3 0.5", "T 1 2 3 x",
        "T 1 2 3 0", "T 1 2 3 -1", "T 1 2 3 1e-60",
    };
    // clang-format on
    begin_run();
    for (size_t i = 0; i < COUNT(lines); i++) { expect_refused(lines[i], strlen(lines[i])); }
    expect_refused("S 1\0.5", 6);
}

/* Each line would be a valid request if it were cut at the cap. */
static void an_overlong_line_is_refused_whole(void) {
    char line[3 * XILOOP_LINE_MAX] = "S 0";
    memset(line + 3, ' ', sizeof line - 4);
    begin_run();
    CHECK(strcmp(ask_bytes(line, XILOOP_LINE_MAX), "OK\n") == 0, "a line at the cap was refused");
    expect_refused(line, XILOOP_LINE_MAX + 1);
    expect_refused(line, sizeof line - 1);
}

static void unknown_names_are_errors(void) {
    begin_run();
    fake.has_setpoint = false;
    expect("P gian 1", "ERR unknown parameter\n");
    expect("S 1", "ERR the controller has no setpoint\n");
}

static void a_controller_with_other_counts_gives_no_number(void) {
    begin_run();
    fake.write_count = 1;
    expect("T 1 2 3 0.5", "ERR a write was not set; XILOOP_WRITES=2\n");
    fake.write_count = 3;
    expect("T 1 2 3 0.5", "ERR the controller wrote past XILOOP_WRITES=2\n");
    fake.write_count = 2;
    fake.first_read = 3;
    expect("T 1 2 3 0.5", "nan 230.5\n");
}

static void overflow_is_reported_as_infinity(void) {
    begin_run();
    expect("P gain 1e30", "OK\n");
    expect("T -1e30 2 3 0.5", "-inf 230.5\n");
}

static void a_new_link_forgets_half_a_line(void) {
    begin_run();
    xiloop_link_feed(&link, 'T');
    xiloop_link_start(&link, XILOOP_IDENTITY("test"));
    expect("R", "OK\n");
}

static void a_restart_in_mid_run_is_noticed(void) {
    begin_run();
    xiloop_link_start(&link, XILOOP_IDENTITY("test"));
    expect("T 1 2 3 0.5", "ERR no R since the device started\n");
    expect("R", "OK\n");
    expect("T 1 2 3 0.5", "1 230.5\n");
}

static void feed_any(uint8_t byte) {
    const char *reply = xiloop_link_feed(&link, byte);
    CHECK((reply != NULL) == (byte == '\n'), "replies are out of step at byte %d", byte);
    if (reply != NULL) {
        CHECK(strlen(reply) > 1 && strcspn(reply, "\n") == strlen(reply) - 1, "not one line: %s",
              reply);
    }
}

/* Uniform noise seldom gets past the check for ASCII, so damaged requests follow it. */
static void noise_gets_one_line_for_each_line(void) {
    static const char run[] = "R\nP gain 2.5\nS -1e3\nT 1.25 -2e-3 30 0.001\r\nI\n";
    begin_run();
    for (int i = 0; i < 1000000; i++) { feed_any((uint8_t)random_bits()); }
    for (size_t i = 0; i < 2000000; i++) {
        const size_t at = random_below(16) == 0 ? random_bits() : i;
        feed_any((uint8_t)run[at % (sizeof run - 1)]);
    }
    feed_any('\n');
    expect("P gain 1", "OK\n");
    expect("S 0", "OK\n");
    expect("T 1 2 3 0.5", "1 230.5\n");
}

int main(void) {
    a_run_reaches_the_controller_in_order();
    the_longest_request_and_reply_fit();
    malformed_requests_are_refused();
    an_overlong_line_is_refused_whole();
    unknown_names_are_errors();
    a_controller_with_other_counts_gives_no_number();
    overflow_is_reported_as_infinity();
    a_new_link_forgets_half_a_line();
    a_restart_in_mid_run_is_noticed();
    noise_gets_one_line_for_each_line();
    puts("protocol: ok");
    return 0;
}
