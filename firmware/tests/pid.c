/* The reference PID against closed forms. Where the inputs are short binary fractions no operation
 * rounds, and the comparison is exact. */
#include "check.h"
#include "xiloop.h"

#include <math.h>

#define DT 0.125f

#define EXPECT(actual, expected, tolerance)                                                        \
    do {                                                                                           \
        const double got = (double)(actual), want = (double)(expected);                            \
        CHECK(fabs(got - want) <= (tolerance), "%.9g, not %.9g", got, want);                       \
    } while (0)

static void set(const char *name, float value) {
    CHECK(xiloop_set(name, value) == 0, "%s is unknown", name);
}

static void start(float kp, float ki, float kd, float out_max) {
    xiloop_reset();
    set("kp", kp);
    set("ki", ki);
    set("kd", kd);
    set("out_max", out_max);
}

static float step(float measurement, float dt) {
    float command;
    xiloop_step(&measurement, &command, dt);
    return command;
}

static void defaults_are_those_of_the_built_in_pid(void) {
    xiloop_reset();
    set("setpoint", 1.0f);
    /* 0.05 is rounded, and so is the sum: within one unit in the last place of 2.5. */
    EXPECT(step(0.0f, DT), 2 + 0.125 + 0.05 * 8, 2.4e-7);
    EXPECT(step(-100.0f, DT), 10, 0);
    EXPECT(step(100.0f, DT), -10, 0);
}

/* An error of k at tick k has the sum k (k + 1) / 2 and the slope 1 / dt. */
static void a_ramp_gives_each_term(void) {
    start(3.0f, 0.5f, 0.25f, 1e6f);
    for (int k = 1; k <= 100; k++) {
        EXPECT(step((float)-k, DT), 3.0 * k + 0.5 * 0.125 * k * (k + 1) / 2 + 0.25 * 8, 0);
    }
}

static void the_integral_stands_still_while_clamped(void) {
    for (int sign = -1; sign <= 1; sign += 2) {
        start(0.0f, 1.0f, 0.0f, 1.0f);
        set("setpoint", (float)sign);
        for (int k = 1; k <= 100; k++) { EXPECT(step(0.0f, DT), sign * fmin(k / 8.0, 1), 0); }
        EXPECT(step(2.0f * (float)sign, DT), sign * 0.875, 0);
    }
}

static void reset_clears_state_and_keeps_parameters(void) {
    start(1.0f, 8.0f, 0.125f, 100.0f);
    set("setpoint", 1.0f);
    EXPECT(step(0.0f, DT), 3, 0);
    xiloop_reset();
    EXPECT(step(-1.0f, DT), 3, 0);
}

static void out_max_puts_out_min_back(void) {
    start(1.0f, 0.0f, 0.0f, 4.0f);
    EXPECT(step(50.0f, DT), -4, 0);
    set("out_min", 0.0f);
    xiloop_reset();
    EXPECT(step(50.0f, DT), 0, 0);
    EXPECT(step(-50.0f, DT), 4, 0);
    set("out_max", 6.0f);
    EXPECT(step(50.0f, DT), -6, 0);
}

/* Under proportional control, y' = u held over dt gives y = 1 - (1 - kp dt)^k. Each command is off
 * by a few parts in 1e7, and the loop is stable, so the errors do not add up. */
static void a_loop_around_an_integrator_decays_geometrically(void) {
    double y = 0;
    start(2.0f, 0.0f, 0.0f, 10.0f);
    set("setpoint", 1.0f);
    for (int k = 1; k <= 3000; k++) {
        y += 0.001 * (double)step((float)y, 0.001f);
        EXPECT(y, 1 - pow(0.998, k), 2e-7);
    }
}

static void the_clamp_does_not_hide_a_nan(void) {
    start(1.0f, 1.0f, 1.0f, 10.0f);
    CHECK(isnan(step(NAN, DT)), "a NaN became a number");
}

static void other_names_are_unknown(void) {
    static const char *const names[] = {"", "k", "Kp", "kpp", "filter", "integral"};
    for (size_t i = 0; i < COUNT(names); i++) {
        CHECK(xiloop_set(names[i], 1.0f) != 0, "`%s` was accepted", names[i]);
    }
}

int main(void) {
    /* First, because parameters outlive a reset. */
    defaults_are_those_of_the_built_in_pid();
    a_ramp_gives_each_term();
    the_integral_stands_still_while_clamped();
    reset_clears_state_and_keeps_parameters();
    out_max_puts_out_min_back();
    a_loop_around_an_integrator_decays_geometrically();
    the_clamp_does_not_hide_a_nan();
    other_names_are_unknown();
    puts("pid: ok");
    return 0;
}
