/* FMI 2's logger takes a format and its arguments, which only C can define a function for. */
#include <stdarg.h>
#include <stdio.h>

typedef void (*xiloop_log)(void *environment, int status, const char *category, const char *message);

/* The environment begins with the function that takes the finished message. */
void xiloop_fmi2_logger(void *environment, const char *instance, int status, const char *category, const char *format, ...) {
    char message[1024];
    va_list arguments;
    (void)instance;
    if (environment == NULL || format == NULL) { return; }
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    (*(xiloop_log *)environment)(environment, status, category, message);
}
