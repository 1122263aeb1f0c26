/* UART0 of the MPS2 AN385, an Arm CMSDK APB UART. */
#include "uart.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000u)
#define UART_STATE REGISTER(0x40004004u)
#define UART_CONTROL REGISTER(0x40004008u)
#define UART_INTERRUPT_CLEAR REGISTER(0x4000400cu)
#define UART_BAUD_DIVIDER REGISTER(0x40004010u)
#define NVIC_ENABLE REGISTER(0xe000e100u)
#define NVIC_CLEAR_PENDING REGISTER(0xe000e280u)

#define STATE_TX_FULL (1u << 0)
#define STATE_RX_FULL (1u << 1)
#define CONTROL_TX (1u << 0)
#define CONTROL_RX (1u << 1)
#define CONTROL_RX_INTERRUPT (1u << 3)
#define INTERRUPT_RX (1u << 1)
#define NVIC_UART_RX (1u << 0)

#define CLOCK_HZ 25000000u
#define BAUD 115200u

/* A byte that uart_start took from the receiver, or 0. */
static uint8_t early_byte;

void uart_start(void) {
    /* A masked interrupt still ends WFI, so no handler is needed. */
    __asm__ volatile("cpsid i");
    NVIC_ENABLE = NVIC_UART_RX;
    UART_BAUD_DIVIDER = CLOCK_HZ / BAUD;
    UART_CONTROL = CONTROL_TX | CONTROL_RX | CONTROL_RX_INTERRUPT;
    /* QEMU holds back input that came before the receiver was on until the data register is read.
     * The read can race with the first byte, so its result is kept. */
    early_byte = (uint8_t)UART_DATA;
}

uint8_t uart_receive(void) {
    if (early_byte != 0) {
        const uint8_t byte = early_byte;
        early_byte = 0;
        return byte;
    }
    for (;;) {
        /* Clearing before looking means that a byte which comes in between still ends the WFI. */
        UART_INTERRUPT_CLEAR = INTERRUPT_RX;
        NVIC_CLEAR_PENDING = NVIC_UART_RX;
        if ((UART_STATE & STATE_RX_FULL) != 0) { return (uint8_t)UART_DATA; }
        __asm__ volatile("wfi");
    }
}

void uart_send(const char *text) {
    for (; *text != '\0'; text++) {
        while ((UART_STATE & STATE_TX_FULL) != 0) {}
        UART_DATA = (uint8_t)*text;
    }
}
