/* Correctly rounded conversion between decimal text and IEEE 754 single precision.
 *
 * Small C libraries omit this or approximate it, and AVR has no 64-bit double to do it in, so only
 * integers are used. Every target reads and prints the same bits. */
#ifndef XILOOP_NUMBER_H
#define XILOOP_NUMBER_H

#include <stdbool.h>

/* The most characters in a number that is read. The host sends at most 24. */
#define XILOOP_PARSE_MAX 32

/* The most characters in a number that is printed, as in "-1.17549435e-38". */
#define XILOOP_FORMAT_MAX 15

/* Reads the whole of `text` as a decimal with an optional sign, point and exponent.
 *
 * Returns false, leaving `*value` alone, for anything else (`nan` and `inf` too), for a text over
 * XILOOP_PARSE_MAX and for a magnitude that a float cannot hold. */
bool xiloop_parse_float(const char *text, float *value);

/* Prints `value` as "%.9g" would, which is enough digits to identify any float. Every NaN is "nan".
 *
 * `out` needs room for XILOOP_FORMAT_MAX characters. Returns the end, and adds no terminator. */
char *xiloop_format_float(char *out, float value);

#endif
