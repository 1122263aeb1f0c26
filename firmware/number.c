#include "number.h"

#include <float.h>
#include <stdint.h>
#include <string.h>

#if FLT_RADIX != 2 || FLT_MANT_DIG != 24 || FLT_MAX_EXP != 128
#error "float must be IEEE 754 single precision"
#endif

#define SIGN_BIT UINT32_C(0x80000000)
#define INFINITY_BITS UINT32_C(0x7f800000)
#define HIDDEN_BIT UINT32_C(0x00800000)
#define FRACTION_BITS 23
#define LEAST_EXPONENT (-149) /* the least float is 2^-149 */
#define DIGITS 9
#define TEN_TO_DIGITS UINT32_C(1000000000)

/* An unsigned integer, least limb first. The largest one needed is a 31-bit quotient times 5^77
 * (32 digits that start at 1e-46), which has 210 bits. Limbs have 16 bits so that no step needs
 * 64-bit arithmetic. */
typedef struct {
    uint16_t limbs[14];
    uint8_t used;
} wide;

/* The whole part of a positive number, and whether a fraction was cut off. */
typedef struct {
    uint32_t whole;
    bool inexact;
} truncated;

/* significand x 10^exponent, where the significand has `digits` digits. */
typedef struct {
    wide significand;
    int digits;
    int exponent;
} decimal;

static void multiply_add(wide *n, uint16_t factor, uint16_t addend) {
    uint32_t carry = addend;
    for (uint8_t i = 0; i < n->used; i++) {
        carry += (uint32_t)n->limbs[i] * factor;
        n->limbs[i] = (uint16_t)carry;
        carry >>= 16;
    }
    if (carry != 0) { n->limbs[n->used++] = (uint16_t)carry; }
}

/* Returns whether there was a remainder. */
static bool divide(wide *n, uint16_t divisor) {
    uint32_t rest = 0;
    for (uint8_t i = n->used; i-- > 0;) {
        rest = rest << 16 | n->limbs[i];
        n->limbs[i] = (uint16_t)(rest / divisor);
        rest %= divisor;
    }
    if (n->used > 0 && n->limbs[n->used - 1] == 0) { n->used--; }
    return rest != 0;
}

/* The largest power of 2 or 5 that fits a limb and moves `*exponent` toward 0 but not past it. */
static uint16_t take_power(uint16_t base, int *exponent) {
    const int step = *exponent > 0 ? 1 : -1;
    uint16_t power = 1;
    for (; *exponent != 0 && power <= UINT16_MAX / 5; *exponent -= step) {
        power = (uint16_t)(power * base);
    }
    return power;
}

/* n x 2^twos x 5^fives, which must be below 2^32. Dividing last keeps it exact. */
static truncated scale(wide *n, int twos, int fives) {
    truncated result = {0, false};
    while (fives > 0) { multiply_add(n, take_power(5, &fives), 0); }
    while (twos > 0) { multiply_add(n, take_power(2, &twos), 0); }
    while (twos < 0) { result.inexact |= divide(n, take_power(2, &twos)); }
    while (fives < 0) { result.inexact |= divide(n, take_power(5, &fives)); }
    for (uint8_t i = n->used; i-- > 0;) { result.whole = result.whole << 16 | n->limbs[i]; }
    return result;
}

/* The integer nearest to half of `doubled`, ties to even. */
static uint32_t round_half(truncated doubled) {
    const uint32_t half = doubled.whole >> 1;
    const bool up = (doubled.whole & 1) != 0 && (doubled.inexact || (half & 1) != 0);
    return up ? half + 1 : half;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Steps over a sign, and returns whether it was a minus. */
static bool take_sign(const char **text) {
    const char first = **text;
    if (first == '-' || first == '+') { ++*text; }
    return first == '-';
}

static bool read_exponent(const char *text, int *exponent) {
    const bool negative = take_sign(&text);
    int size = 0;
    do {
        if (!is_digit(*text)) { return false; }
        /* Past 1000 every number is zero or too large, and an int may have only 16 bits. */
        if (size < 1000) { size = size * 10 + (*text - '0'); }
    } while (*++text != '\0');
    *exponent += negative ? -size : size;
    return true;
}

static bool read_decimal(const char *text, decimal *number) {
    bool seen_digit = false;
    bool seen_point = false;
    for (;; text++) {
        if (is_digit(*text)) {
            seen_digit = true;
            multiply_add(&number->significand, 10, (uint16_t)(*text - '0'));
            if (number->significand.used > 0) { number->digits++; }
            if (seen_point) { number->exponent--; }
        } else if (*text == '.' && !seen_point) {
            seen_point = true;
        } else {
            break;
        }
    }
    if (!seen_digit) { return false; }
    if (*text == 'e' || *text == 'E') { return read_exponent(text + 1, &number->exponent); }
    return *text == '\0';
}

/* The bits of the float nearest to `number`: INFINITY_BITS or more if it is too large. */
static uint32_t nearest_float(decimal *number) {
    const int decade = number->digits + number->exponent - 1;
    if (number->digits == 0 || decade < -46) { return 0; }
    if (decade > FLT_MAX_10_EXP) { return INFINITY_BITS; }

    /* 1701 / 512 is log2(10) closely enough that the number, counted in units of 2^unit, has 25 to
     * 31 bits. 25 are kept, or fewer of a subnormal: the float's own, and one to round by. */
    int unit = (int)((int32_t)decade * 1701 / 512) - 26;
    truncated doubled = scale(&number->significand, number->exponent - unit, number->exponent);
    for (; doubled.whole >= 4 * HIDDEN_BIT || unit + 1 < LEAST_EXPONENT; unit++) {
        doubled.inexact |= (doubled.whole & 1) != 0;
        doubled.whole >>= 1;
    }
    /* Adding lets the hidden bit, and any carry from rounding, count into the exponent field. */
    return ((uint32_t)(unit + 1 - LEAST_EXPONENT) << FRACTION_BITS) + round_half(doubled);
}

bool xiloop_parse_float(const char *text, float *value) {
    if (strlen(text) > XILOOP_PARSE_MAX) { return false; }
    const bool negative = take_sign(&text);
    decimal number = {{{0}, 0}, 0, 0};
    if (!read_decimal(text, &number)) { return false; }

    uint32_t bits = nearest_float(&number);
    if (bits >= INFINITY_BITS) { return false; }
    if (negative) { bits |= SIGN_BIT; }
    memcpy(value, &bits, sizeof bits);
    return true;
}

/* Rounds a positive finite float to DIGITS digits, and returns the first one's power of ten. */
static int nearest_digits(uint32_t bits, char digits[DIGITS]) {
    uint32_t significand = bits & (HIDDEN_BIT - 1);
    int exponent = LEAST_EXPONENT;
    if (bits >= HIDDEN_BIT) {
        significand |= HIDDEN_BIT;
        exponent += (int)(bits >> FRACTION_BITS) - 1;
    }
    for (; significand < HIDDEN_BIT; exponent--) { significand <<= 1; }

    /* 1233 / 4096 is log10(2) closely enough to give the decade or the one below. The offset keeps
     * the dividend positive, so that the division rounds down. */
    int decade = (int)(((int32_t)(exponent + FRACTION_BITS) * 1233 + 46 * 4096L) / 4096) - 46;
    const int shift = DIGITS - 1 - decade;
    wide n = {{(uint16_t)significand, (uint16_t)(significand >> 16)}, 2};
    truncated doubled = scale(&n, exponent + shift + 1, shift);
    /* A tenth digit comes from a decade that was one too low, or from rounding up 999999999.5. */
    if (round_half(doubled) >= TEN_TO_DIGITS) {
        doubled.inexact |= doubled.whole % 10 != 0;
        doubled.whole /= 10;
        decade++;
    }

    uint32_t rest = round_half(doubled);
    for (int i = DIGITS; i-- > 0; rest /= 10) { digits[i] = (char)('0' + rest % 10); }
    return decade;
}

static char *put(char *out, const char *text, int count) {
    memcpy(out, text, (size_t)count);
    return out + count;
}

/* Prints `whole` digits, then a point and the others, less the zeros that end them. */
static char *put_digits(char *out, const char digits[DIGITS], int whole) {
    int count = DIGITS;
    while (count > whole && digits[count - 1] == '0') { count--; }
    for (int i = 0; i < count; i++) {
        if (i == whole && whole > 0) { *out++ = '.'; }
        *out++ = digits[i];
    }
    return out;
}

static char *put_exponent(char *out, int decade) {
    const int size = decade < 0 ? -decade : decade;
    *out++ = 'e';
    *out++ = decade < 0 ? '-' : '+';
    *out++ = (char)('0' + size / 10);
    *out++ = (char)('0' + size % 10);
    return out;
}

char *xiloop_format_float(char *out, float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint32_t magnitude = bits & ~SIGN_BIT;
    if (magnitude > INFINITY_BITS) { return put(out, "nan", 3); }
    if (magnitude != bits) { *out++ = '-'; }
    if (magnitude == INFINITY_BITS) { return put(out, "inf", 3); }
    if (magnitude == 0) { return put(out, "0", 1); }

    char digits[DIGITS];
    const int decade = nearest_digits(magnitude, digits);
    if (decade < -4 || decade >= DIGITS) {
        return put_exponent(put_digits(out, digits, 1), decade);
    }
    if (decade < 0) { return put_digits(put(out, "0.000", 1 - decade), digits, 0); }
    return put_digits(out, digits, decade + 1);
}
