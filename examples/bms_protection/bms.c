/* Overcurrent protection: reads the current, and writes whether the contactor is closed. */
#include "xiloop.h"

#include <stdbool.h>
#include <string.h>

static float limit = 100.0f;
static float debounce = 0.02f;
static float lowest_plausible = -150.0f;

static float suspect_for;
static bool tripped;

void xiloop_reset(void) {
    suspect_for = 0.0f;
    tripped = false;
}

int xiloop_set(const char *name, float value) {
    if (strcmp(name, "limit") == 0) {
        limit = value;
    } else if (strcmp(name, "debounce") == 0) {
        debounce = value;
    } else if (strcmp(name, "lowest_plausible") == 0) {
        lowest_plausible = value;
    } else {
        return -1;
    }
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    const bool suspect = reads[0] > limit || reads[0] < lowest_plausible;
    suspect_for = suspect ? suspect_for + dt : 0.0f;
    /* Half a tick keeps the rounding of the sum from deciding which tick trips. */
    tripped = tripped || suspect_for > debounce + dt / 2.0f;
    writes[0] = tripped ? 0.0f : 1.0f;
}
