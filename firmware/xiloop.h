/* What a controller implements to run under XiLoop.
 *
 * The same three functions are called directly by a `c` device, and by the line protocol in a
 * native build, an emulator or a board. A run is one xiloop_reset, an xiloop_set for each parameter
 * and for the setpoint, then one xiloop_step for each tick. Calls never overlap. */
#ifndef XILOOP_H
#define XILOOP_H

#ifdef __cplusplus
extern "C" {
#endif

/* Clears all that the controller remembers from earlier ticks. Parameters stay. */
void xiloop_reset(void);

/* Sets a parameter. Returns 0 if `name` is known, and anything else if it is not.
 *
 * The setpoint arrives here too, as "setpoint", before the first tick and whenever it changes.
 * Never return 0 for an unknown name: a misspelt parameter would be tested at its old value.
 * `name` is valid only during the call. */
int xiloop_set(const char *name, float value);

/* Runs one tick of `dt` seconds.
 *
 * `reads` holds the device's `reads` in the plan's order, less the setpoint; in a single loop that
 * is the measurement. `writes` has one element for each of the device's `writes`; in a single loop
 * that is the command. Set every element on every tick: it does not hold the previous output. */
void xiloop_step(const float *reads, float *writes, float dt);

#ifdef __cplusplus
}
#endif

#endif
