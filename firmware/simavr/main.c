/* Runs an Arduino Uno or Mega 2560 image under simavr, with its UART on a pseudo-terminal.
 * Given a bootloader, the board resets into it whenever the terminal is opened, as DTR makes a
 * real one do. */
#define _DEFAULT_SOURCE
#define _XOPEN_SOURCE 700

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>
#include <sim_hex.h>

#define CLOCK_HZ 16000000
#define EXIT_USAGE 2

/* An AVR image's ELF flags give its architecture. The Mega 2560's is avr6. */
#define ARCHITECTURE_MASK 0x7f
#define ARCHITECTURE_MEGA 6

/* Instructions between looks at the terminal: about the time of one byte at 115200 baud. */
#define BURST 1000

/* The sketch polls its UART and would burn a core for ever. After a simulated second of silence
 * it gets one burst for each wait on the terminal. */
#define IDLE_AFTER_CYCLES CLOCK_HZ
#define IDLE_WAIT_MS 20

typedef struct {
    avr_t *avr;
    int terminal;
    bool uart_has_room;
    avr_cycle_count_t last_traffic;
    int openings; /* readable once a client has opened the terminal; -1 with no bootloader */
    avr_cycle_count_t reset_cycle;
    double reset_time_s;
} bridge;

static void die(const char *action, const char *subject) {
    fprintf(stderr, "xiloop-simavr: cannot %s %s: %s\n", action, subject, strerror(errno));
    exit(EXIT_FAILURE);
}

/* simavr loads a file of any kind, and then runs nonsense or crashes. */
static const char *processor_of(const char *path) {
    Elf32_Ehdr header;
    FILE *file = fopen(path, "rb");
    if (file == NULL) { die("open", path); }
    const bool is_avr = fread(&header, sizeof header, 1, file) == 1 &&
                        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_machine == EM_AVR;
    fclose(file);
    if (!is_avr) {
        fprintf(stderr, "xiloop-simavr: %s is not an AVR ELF image; `make uno` builds one\n", path);
        exit(EXIT_FAILURE);
    }
    return (header.e_flags & ARCHITECTURE_MASK) == ARCHITECTURE_MEGA ? "atmega2560" : "atmega328p";
}

static avr_t *load_sketch(const char *path) {
    static elf_firmware_t image;
    avr_t *avr = avr_make_mcu_by_name(processor_of(path));
    if (avr == NULL || avr_init(avr) != 0 || elf_read_firmware(path, &image) != 0) {
        die("load", path);
    }
    image.frequency = CLOCK_HZ;
    avr_load_firmware(avr, &image);
    return avr;
}

/* Points the reset vector at the bootloader, as the BOOTRST fuse does. */
static void load_bootloader(avr_t *avr, const char *path) {
    ihex_chunk_p chunks = NULL;
    const int count = read_ihex_chunks(path, &chunks);
    bool fits = count > 0;
    for (int i = 0; fits && i < count; i++) {
        const ihex_chunk_t *chunk = &chunks[i];
        fits = chunk->baseaddr > avr->flashend / 2 && chunk->baseaddr >= avr->codeend &&
               (uint64_t)chunk->baseaddr + chunk->size <= avr->flashend + 1;
        if (fits) { avr_loadcode(avr, chunk->data, chunk->size, chunk->baseaddr); }
    }
    if (!fits) {
        fprintf(stderr, "xiloop-simavr: %s is not an Intel HEX bootloader for the %s\n", path,
                avr->mmcu);
        exit(EXIT_FAILURE);
    }
    avr->reset_pc = chunks[0].baseaddr;
    avr->codeend = avr->flashend;
    free_ihex_chunks(chunks);
}

static bool in_bootloader(const avr_t *avr) {
    return avr->reset_pc != 0 && avr->pc >= avr->reset_pc;
}

/* Returns the master side of a raw pseudo-terminal. The other side is never closed, so that the
 * master sees no hang-up between clients. */
static int open_terminal(void) {
    struct termios mode;
    const int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0 || grantpt(master) != 0 || unlockpt(master) != 0) {
        die("create", "a pseudo-terminal");
    }
    const int device = open(ptsname(master), O_RDWR | O_NOCTTY);
    if (device < 0 || tcgetattr(device, &mode) != 0) { die("open", ptsname(master)); }
    cfmakeraw(&mode);
    if (tcsetattr(device, TCSANOW, &mode) != 0) { die("configure", ptsname(master)); }
    return master;
}

static int watch_openings(const char *path) {
    const int openings = inotify_init1(IN_NONBLOCK);
    if (openings < 0 || inotify_add_watch(openings, path, IN_OPEN) < 0) { die("watch", path); }
    return openings;
}

static void on_output(avr_irq_t *irq, uint32_t value, void *context) {
    bridge *uart = context;
    const uint8_t byte = (uint8_t)value;
    if (write(uart->terminal, &byte, 1) != 1) { die("write to", "the pseudo-terminal"); }
    uart->last_traffic = uart->avr->cycle;
}

static void on_room(avr_irq_t *irq, uint32_t value, void *context) {
    bridge *uart = context;
    if (value != 0) { uart->uart_has_room = true; }
}

static void on_full(avr_irq_t *irq, uint32_t value, void *context) {
    bridge *uart = context;
    if (value != 0) { uart->uart_has_room = false; }
}

static avr_irq_t *uart_line(avr_t *avr, int which) {
    return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), which);
}

static void connect_uart(bridge *uart) {
    /* By default simavr echoes the UART to the console, and sleeps whenever it is polled. */
    uint32_t no_flags = 0;
    avr_ioctl(uart->avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_flags);
    avr_irq_register_notify(uart_line(uart->avr, UART_IRQ_OUTPUT), on_output, uart);
    avr_irq_register_notify(uart_line(uart->avr, UART_IRQ_OUT_XON), on_room, uart);
    avr_irq_register_notify(uart_line(uart->avr, UART_IRQ_OUT_XOFF), on_full, uart);
}

static double wall_time_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Returns whether the terminal had been opened. */
static bool reset_if_opened(bridge *uart) {
    struct inotify_event opening;
    if (uart->openings < 0 || read(uart->openings, &opening, sizeof opening) <= 0) { return false; }
    avr_reset(uart->avr);
    /* Optiboot waits for an upload only after a reset from the pin. */
    avr_regbit_set(uart->avr, uart->avr->reset_flags.extrf);
    uart->uart_has_room = false;
    uart->reset_cycle = uart->avr->cycle;
    uart->reset_time_s = wall_time_s();
    return true;
}

/* A bootloader's timeouts race the client's, so it may neither outrun the wall clock nor idle. */
static void pace_bootloader(bridge *uart) {
    const double simulated_s = (double)(uart->avr->cycle - uart->reset_cycle) / CLOCK_HZ;
    const int lead_ms = (int)(1000 * (simulated_s - (wall_time_s() - uart->reset_time_s)));
    if (lead_ms > 0) { poll(NULL, 0, lead_ms); }
    uart->last_traffic = uart->avr->cycle;
}

static void pass_input(bridge *uart) {
    struct pollfd input = {.fd = uart->terminal, .events = POLLIN};
    while (uart->uart_has_room) {
        const bool idle = uart->avr->cycle - uart->last_traffic > IDLE_AFTER_CYCLES;
        uint8_t byte;
        if (poll(&input, 1, idle ? IDLE_WAIT_MS : 0) <= 0) { return; }
        /* A new client's first byte must not reach the sketch ahead of the reset. */
        if (reset_if_opened(uart)) { return; }
        if (read(uart->terminal, &byte, 1) != 1) { die("read from", "the pseudo-terminal"); }
        avr_raise_irq(uart_line(uart->avr, UART_IRQ_INPUT), byte);
        uart->last_traffic = uart->avr->cycle;
    }
}

/* Returns whether the processor still runs. */
static bool run_burst(avr_t *avr) {
    for (int i = 0; i < BURST; i++) {
        const int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed) { return false; }
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 2 && argc != 3) {
        fputs("usage: xiloop-simavr ELF [BOOTLOADER_HEX]\n", stderr);
        return EXIT_USAGE;
    }
    /* simavr logs to standard output, which is kept for the terminal's path. */
    const int results = dup(STDOUT_FILENO);
    if (results < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        die("redirect", "standard output");
    }

    bridge uart = {.avr = load_sketch(argv[1]), .terminal = open_terminal(), .openings = -1};
    if (argc == 3) {
        load_bootloader(uart.avr, argv[2]);
        uart.openings = watch_openings(ptsname(uart.terminal));
    }
    connect_uart(&uart);
    dprintf(results, "%s\n", ptsname(uart.terminal));
    while (run_burst(uart.avr)) {
        reset_if_opened(&uart);
        if (in_bootloader(uart.avr)) { pace_bootloader(&uart); }
        pass_input(&uart);
    }

    fprintf(stderr, "xiloop-simavr: %s stopped at address 0x%x\n", argv[1], uart.avr->pc);
    return EXIT_FAILURE;
}
