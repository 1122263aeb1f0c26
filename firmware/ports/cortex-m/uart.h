/* The serial port to the host. With the linker script, this is all that another Cortex-M board
 * needs to replace. */
#ifndef XILOOP_UART_H
#define XILOOP_UART_H

#include <stdint.h>

void uart_start(void);

/* Sleeps until a byte arrives. */
uint8_t uart_receive(void);

void uart_send(const char *text);

#endif
