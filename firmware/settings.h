/* What the line protocol must know about the controller. In the Arduino IDE, edit the values here;
 * with make, pass READS= and WRITES=. */
#ifndef XILOOP_SETTINGS_H
#define XILOOP_SETTINGS_H

/* How many signals xiloop_step reads. The setpoint is not one of them. */
#ifndef XILOOP_READS
#define XILOOP_READS 1
#endif

/* How many signals xiloop_step writes. */
#ifndef XILOOP_WRITES
#define XILOOP_WRITES 1
#endif

/* One word that tells builds apart in the evidence. make passes a checksum of the controller. */
#ifndef XILOOP_CONTROLLER
#define XILOOP_CONTROLLER unnamed
#endif

#if XILOOP_READS < 0 || XILOOP_WRITES < 1
#error "XILOOP_READS must be 0 or more, and XILOOP_WRITES 1 or more"
#endif

#endif
