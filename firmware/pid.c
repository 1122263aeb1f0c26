/* The reference controller: the law of the built-in `pid` device, in single precision. */
#include "xiloop.h"

#include <string.h>

static float kp = 2.0f;
static float ki = 1.0f;
static float kd = 0.05f;
static float out_max = 10.0f;
static float out_min = -10.0f;

static float setpoint;
static float integral;
static float previous_error;

void xiloop_reset(void) {
    setpoint = 0.0f;
    integral = 0.0f;
    previous_error = 0.0f;
}

int xiloop_set(const char *name, float value) {
    if (strcmp(name, "setpoint") == 0) {
        setpoint = value;
    } else if (strcmp(name, "kp") == 0) {
        kp = value;
    } else if (strcmp(name, "ki") == 0) {
        ki = value;
    } else if (strcmp(name, "kd") == 0) {
        kd = value;
    } else if (strcmp(name, "out_max") == 0) {
        /* Parameters outlive a run, so an earlier campaign's out_min would otherwise linger. The
         * host sends out_min, when the plan has one, after out_max. */
        out_max = value;
        out_min = -value;
    } else if (strcmp(name, "out_min") == 0) {
        out_min = value;
    } else {
        return -1;
    }
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    const float error = setpoint - reads[0];
    const float next_integral = integral + error * dt;
    const float wanted = kp * error + ki * next_integral + kd * (error - previous_error) / dt;

    /* Unlike fminf and fmaxf, comparisons let a NaN through to the host. */
    float command = wanted;
    if (command > out_max) { command = out_max; }
    if (command < out_min) { command = out_min; }

    /* Anti-windup: the integral stands still while the output is clamped. */
    if (command == wanted) { integral = next_integral; }
    previous_error = error;
    writes[0] = command;
}
