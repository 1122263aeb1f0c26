/* The C library's strtof and printf round correctly, so the comparisons allow no difference. */
#include "number.h"
#include "check.h"

#include <math.h>
#include <string.h>

#define SAMPLES 200000

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static bool same_bits(float a, float b) {
    uint32_t a_bits, b_bits;
    memcpy(&a_bits, &a, sizeof a);
    memcpy(&b_bits, &b, sizeof b);
    return a_bits == b_bits;
}

static void check_parse(const char *text) {
    const float expected = strtof(text, NULL);
    float value = 0.0f;
    const bool accepted = xiloop_parse_float(text, &value);
    CHECK(accepted == !isinf(expected), "%s was %s", text, accepted ? "accepted" : "refused");
    CHECK(!accepted || same_bits(value, expected), "%s gave %a, not %a", text, (double)value,
          (double)expected);
}

static void check_format(float value, const char *expected) {
    char text[XILOOP_FORMAT_MAX + 1];
    *xiloop_format_float(text, value) = '\0';
    CHECK(strcmp(text, expected) == 0, "%a gave %s, not %s", (double)value, text, expected);
}

static void check_round_trip(float value) {
    char text[64];
    float back = 0.0f;
    if (!isfinite(value)) { return; }
    snprintf(text, sizeof text, "%.9g", (double)value);
    check_format(value, text);
    CHECK(xiloop_parse_float(text, &back) && same_bits(back, value), "%s did not come back", text);
}

static void check_round_trips_around(float value) {
    check_round_trip(nextafterf(value, 0.0f));
    check_round_trip(value);
    check_round_trip(-value);
    check_round_trip(nextafterf(value, INFINITY));
}

static void floats_round_trip(void) {
    for (int power = -150; power <= 128; power++) { check_round_trips_around(ldexpf(1.0f, power)); }
    for (int power = -45; power <= 38; power++) { check_round_trips_around((float)pow(10, power)); }
    for (int i = 0; i < SAMPLES; i++) { check_round_trip(from_bits(random_bits())); }
}

static void non_finite_values_are_named(void) {
    check_format(INFINITY, "inf");
    check_format(-INFINITY, "-inf");
    check_format(from_bits(0x7f800001), "nan");
    check_format(from_bits(0xffc00000), "nan");
}

static void edges_are_read_as_strtof_reads_them(void) {
    // clang-format off
    static const char *const texts[] = {
        "0", "-0", "+1", "1.", ".5", "007", "1E3", "1e+3", "0.00005",
        "0.0000000000000123456789", "999999999000000",
        "16777217", "16777219", "16777217.00000000000000000000001",
        "3.4028235e38", "3.4028235677973366e38", "3.4028235677973367e38", "9.9e38", "1e39",
        "1.17549428e-38", "1.4e-45", "7.0064923e-46", "7.0064924e-46", "1e-46", "9e-47",
        "0e99999999999999999999", "1e99999999999999999999", "1e-99999999999999999999",
        "9999999999999999999999999999e-73", "99999999999999999999999999999999",
    };
    // clang-format on
    for (size_t i = 0; i < COUNT(texts); i++) { check_parse(texts[i]); }
}

static void random_decimals_are_read_as_strtof_reads_them(void) {
    for (int i = 0; i < SAMPLES; i++) {
        char text[64];
        const int length = 2 + random_below(27);
        for (int at = 0; at < length; at++) { text[at] = (char)('0' + random_below(10)); }
        text[random_below(length)] = '.';
        snprintf(text + length, 16, "e%d", random_below(120) - 75);
        check_parse(text);
        text[length] = '\0';
        check_parse(text);
    }
}

/* Only the last of many digits decides which way these round. */
static void near_ties_are_read_as_strtof_reads_them(void) {
    for (int i = 0; i < SAMPLES; i++) {
        char text[64];
        const uint32_t bits = random_bits() % 0x7f7fffff;
        const double tie = ((double)from_bits(bits) + (double)from_bits(bits + 1)) / 2;
        snprintf(text, sizeof text, "%.*e", 8 + random_below(19), tie);
        check_parse(text);
    }
}

static void other_text_is_refused(void) {
    // clang-format off
    static const char *const texts[] = {
        "", "-", ".", "-.", "e5", "1e", "1e+", "1e1.5", "1e5x", "1..2", "1.2.3", "--1", "1-", "0,05",
        " 1", "1 ", "1f", "0x10", "nan", "inf", "-inf", "ovf", "0.0000000000000000000000000000001",
    };
    // clang-format on
    for (size_t i = 0; i < COUNT(texts); i++) {
        float value = 7.0f;
        CHECK(!xiloop_parse_float(texts[i], &value) && value == 7.0f, "`%s` was read", texts[i]);
    }
}

int main(void) {
    floats_round_trip();
    non_finite_values_are_named();
    edges_are_read_as_strtof_reads_them();
    random_decimals_are_read_as_strtof_reads_them();
    near_ties_are_read_as_strtof_reads_them();
    other_text_is_refused();
    puts("number: ok");
    return 0;
}
