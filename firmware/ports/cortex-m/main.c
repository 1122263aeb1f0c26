/* The bare-metal Cortex-M port: from reset to the line protocol on a UART. */
#include "protocol.h"
#include "uart.h"

#include <string.h>

/* The linker script defines these. A size is the address of its symbol. */
extern char data_image[], data_start[], data_size[], bss_start[], bss_size[], stack_top[];

void on_reset(void);

void on_reset(void) {
    memcpy(data_start, data_image, (size_t)data_size);
    memset(bss_start, 0, (size_t)bss_size);

    static xiloop_link link;
    uart_start();
    xiloop_link_start(&link, XILOOP_IDENTITY("cortex-m"));
    for (;;) {
        const char *reply = xiloop_link_feed(&link, uart_receive());
        if (reply != NULL) { uart_send(reply); }
    }
}

/* Answers the request that caused the fault, then stays silent until the board is reset. */
static void on_fault(void) {
    uart_send("ERR processor fault\n");
    for (;;) { uart_receive(); }
}

/* Interrupts stay masked and the other faults escalate to HardFault, so the table ends there. */
__attribute__((section(".vectors"), used)) static const uintptr_t vectors[] = {
    (uintptr_t)stack_top, /* initial stack pointer */
    (uintptr_t)on_reset,  /* Reset */
    (uintptr_t)on_fault,  /* NMI */
    (uintptr_t)on_fault,  /* HardFault */
};
