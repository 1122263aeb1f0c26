/* The port of controller.py, in single precision. */
#include "xiloop.h"

#include <math.h>
#include <string.h>

static float kp = 6.0f, ki = 0.3f, hold = 0.44f;
static float setpoint, integral;

void xiloop_reset(void) { setpoint = integral = 0.0f; }

int xiloop_set(const char *name, float value) {
    if (strcmp(name, "setpoint") == 0) {
        setpoint = value;
    } else if (strcmp(name, "kp") == 0) {
        kp = value;
    } else if (strcmp(name, "ki") == 0) {
        ki = value;
    } else if (strcmp(name, "hold") == 0) {
        hold = value;
    } else {
        return -1;
    }
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    float error = setpoint - reads[0];
    float wanted = hold * sqrtf(setpoint) + kp * error + integral;
    float duty = fminf(fmaxf(wanted, 0.0f), 1.0f);
    integral += (ki * error + (duty - wanted) * ki / kp) * dt;
    writes[0] = duty;
}
