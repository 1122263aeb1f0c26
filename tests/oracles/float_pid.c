/* The built-in PID's law in 32-bit floats, with every gain a parameter so that it compiles once. */
#include <string.h>

static float kp, ki, kd, filter, first_integral, out_max, setpoint;
static float gathered, derivative, previous_error;

void xiloop_reset(void) { gathered = derivative = previous_error = 0; }

int xiloop_set(const char *name, float value) {
    if (!strcmp(name, "kp")) kp = value;
    else if (!strcmp(name, "ki")) ki = value;
    else if (!strcmp(name, "kd")) kd = value;
    else if (!strcmp(name, "filter")) filter = value;
    else if (!strcmp(name, "integral")) first_integral = value;
    else if (!strcmp(name, "out_max")) out_max = value;
    else if (!strcmp(name, "setpoint")) setpoint = value;
    else return -1;
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    float error = setpoint - reads[0];
    gathered += error * dt;
    derivative = (filter * derivative + kd * (error - previous_error)) / (filter + dt);
    previous_error = error;
    float wanted = kp * error + ki * (first_integral + gathered) + derivative;
    writes[0] = wanted > out_max ? out_max : wanted < -out_max ? -out_max : wanted;
}
