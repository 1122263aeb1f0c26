/* A PI between a converter and a PWM, as on a chip with no floating point. Signals are Q15 and gains Q16. */
#include <stdint.h>
#include <string.h>

#define ONE 32768

static int32_t kp, ki, converter_bits, pwm_bits;
static float full_scale, setpoint;
static int64_t sum;

static int64_t within(int64_t x, int64_t top) { return x < 0 ? 0 : x > top ? top : x; }

static int64_t converted(float value) {
    int32_t counts = 1 << converter_bits;
    return within((int64_t)(value / full_scale * counts + 0.5f), counts - 1) * (ONE / counts);
}

void xiloop_reset(void) { sum = 0; }

int xiloop_set(const char *name, float value) {
    if (!strcmp(name, "kp_q16")) kp = (int32_t)value;
    else if (!strcmp(name, "ki_q16")) ki = (int32_t)value;
    else if (!strcmp(name, "converter_bits")) converter_bits = (int32_t)value;
    else if (!strcmp(name, "pwm_bits")) pwm_bits = (int32_t)value;
    else if (!strcmp(name, "full_scale")) full_scale = value;
    else if (!strcmp(name, "setpoint")) setpoint = value;
    else return -1;
    return 0;
}

void xiloop_step(const float *reads, float *writes, float dt) {
    (void)dt;
    int64_t error = converted(setpoint) - converted(reads[0]);
    int64_t next = sum + ki * error;
    int64_t wanted = (kp * error + next) / 65536;
    int64_t duty = within(wanted, ONE - 1);
    if (duty == wanted) sum = next;
    writes[0] = (float)(duty >> (15 - pwm_bits)) / (float)(1 << pwm_bits);
}
