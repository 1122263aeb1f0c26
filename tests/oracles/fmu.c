/* An FMU for co-simulation, written from the FMI 2.0 and 3.0 standards. -DFMI=2 or -DFMI=3 picks the interface.
 *
 * It holds a plant (a lag, with integer and Boolean signals) and a PI controller; the model description decides which
 * of them is seen. It refuses whatever the standards forbid an importer to do. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK, WARNING, DISCARD, ERROR };
enum { REAL, INTEGER, BOOLEAN };

/* A value reference is 100 times its type, plus its place here. */
enum { TAU, KP, KI, GEAR, INVERT, FAULT, FAULT_AT, PARAMETERS_END };
enum { U = PARAMETERS_END, MODE, ENABLE, SETPOINT, MEASUREMENT, INPUTS_END };
enum { Y = INPUTS_END, STEPS, HIGH, COMMAND, INTEGRAL, TIME, VARIABLES };

enum { NO_FAULT, FAILS, DISCARDS, CRASHES, WARNS, GIVES_NAN, TERMINATES, PRINTS_AND_FAILS };

#if FMI == 2
typedef int Boolean;
typedef void (*Logger)(void *, const char *name, int status, const char *category, const char *format, ...);
#else
typedef bool Boolean;
typedef void (*Logger)(void *, int status, const char *category, const char *message);
#endif

typedef struct {
    double v[VARIABLES], gain;
    enum { INSTANTIATED, INITIALISING, STEPPING } state;
    int last_status;
    Logger logger;
    void *environment;
} Model;

static int alive;

static int say(Model *m, int status, const char *what, int number, double value) {
    static const char format[] = "%s (code %d, value %.3f, 100%%)";
#if FMI == 2
    m->logger(m->environment, "model", status, "logStatusError", format, what, number, value);
#else
    char message[200];
    snprintf(message, sizeof message, format, what, number, value);
    if (m->logger != NULL) { m->logger(m->environment, status, "logStatusError", message); }
#endif
    return status;
}

static int reset(Model *m) {
    memset(m->v, 0, sizeof m->v);
    m->v[TAU] = 0.5;
    m->v[KP] = m->v[KI] = m->v[GEAR] = 1;
#ifdef AT_REST_ON_U
    m->v[U] = AT_REST_ON_U;
#endif
    m->state = INSTANTIATED;
    return OK;
}

static Model *instantiate(const char *token, const char *gain_file, Logger logger, void *environment) {
#ifdef ONCE_PER_PROCESS
    if (alive > 0) { abort(); }
#endif
    FILE *file = strcmp(token, "{oracle}") == 0 ? fopen(gain_file, "r") : NULL;
    if (file == NULL) { return NULL; }
    Model *m = calloc(1, sizeof *m);
    if (fscanf(file, "%lf", &m->gain) != 1) { abort(); }
    fclose(file);
    m->logger = logger;
    m->environment = environment;
    reset(m);
    alive++;
    return m;
}

static int step(Model *m, double t, double h) {
    double *v = m->v;
    if (m->state != STEPPING || fabs(t - v[TIME]) > 1e-9) { return say(m, ERROR, "out of step", m->state, t); }
#ifdef CHATTY
    puts("an FMU may print");
#endif
    const double drive = v[ENABLE] * (v[INVERT] ? -1 : 1) * m->gain * v[GEAR] * v[U] + v[MODE];
    v[Y] += (1 - exp(-h / v[TAU])) * (drive - v[Y]);
    v[STEPS] -= 1;
    v[HIGH] = v[Y] > 0.5;
    v[INTEGRAL] += (v[SETPOINT] - v[MEASUREMENT]) * h;
    v[COMMAND] = v[KP] * (v[SETPOINT] - v[MEASUREMENT]) + v[KI] * v[INTEGRAL];
    v[TIME] = t + h;
    switch (t < v[FAULT_AT] ? NO_FAULT : (int)v[FAULT]) {
    case FAILS: return say(m, ERROR, "the valve jammed", 42, t);
    case DISCARDS: return DISCARD;
    case CRASHES: abort();
    case WARNS: return say(m, WARNING, "the valve is warm", 7, t);
    case GIVES_NAN: v[Y] = NAN; return OK;
    case TERMINATES: return FMI == 2 ? DISCARD : OK;
    case PRINTS_AND_FAILS: puts("the shaft ran away"); return ERROR;
    default: return OK;
    }
}

static int set(Model *m, int type, unsigned reference, double value) {
    const unsigned place = reference % 100;
    if ((int)reference / 100 != type || place >= INPUTS_END || (place < PARAMETERS_END && m->state == STEPPING)) {
        return say(m, ERROR, "cannot be set", (int)reference, value);
    }
    m->v[place] = value;
    return OK;
}

#if FMI == 2
#define NAME(name) fmi2##name
#define COUNT
#else
#define NAME(name) fmi3##name
#define COUNT , size_t values
#endif

#define ACCESS(Name, Type, type)                                                                                       \
    int NAME(Set##Name)(Model * m, const unsigned *references, size_t count, const Type *from COUNT) {                 \
        for (size_t i = 0; i < count; i++) {                                                                           \
            if (set(m, type, references[i], from[i]) != OK) { return ERROR; }                                          \
        }                                                                                                              \
        return OK;                                                                                                     \
    }                                                                                                                  \
    int NAME(Get##Name)(Model * m, const unsigned *references, size_t count, Type *to COUNT) {                         \
        for (size_t i = 0; i < count; i++) {                                                                           \
            if (references[i] / 100 != type) { return say(m, ERROR, "wrong type", (int)references[i], 0); }            \
            to[i] = (Type)m->v[references[i] % 100];                                                                   \
        }                                                                                                              \
        return OK;                                                                                                     \
    }

ACCESS(Boolean, Boolean, BOOLEAN)

int NAME(Reset)(Model *m) { return reset(m); }
int NAME(Terminate)(Model *m) { return OK; }

int NAME(ExitInitializationMode)(Model *m) {
    if (m->state != INITIALISING) { return say(m, ERROR, "not initialising", m->state, 0); }
#ifdef AT_REST_ON_U
    m->v[Y] = m->v[U];
#endif
    m->state = STEPPING;
    return OK;
}

void NAME(FreeInstance)(Model *m) {
    alive--;
    free(m);
}

#if FMI == 2
ACCESS(Real, double, REAL)
ACCESS(Integer, int, INTEGER)

typedef struct {
    Logger logger;
    void *allocate, *release, *step_finished, *environment;
} Callbacks;

/* The resources come as a URI, so a space in their path is %20. */
Model *fmi2Instantiate(const char *name, int type, const char *guid, const char *uri, const Callbacks *callbacks,
                       Boolean visible, Boolean logging) {
    char path[4096], *end = path;
    if (type != 1 || strncmp(uri, "file:/", 6) != 0) { return NULL; }
    for (const char *c = uri + 5; *c != '\0'; c++) {
        unsigned byte = (unsigned char)*c;
        if (byte == ' ') { return NULL; }
        if (byte == '%' && sscanf(c + 1, "%2x", &byte) == 1) { c += 2; }
        *end++ = (char)byte;
    }
    strcpy(end, "/data/gain.txt");
    return instantiate(guid, path, callbacks->logger, callbacks->environment);
}

int fmi2SetupExperiment(Model *m, Boolean has_tolerance, double tolerance, double start, Boolean has_stop, double stop) {
    m->v[TIME] = start;
    return OK;
}

int fmi2EnterInitializationMode(Model *m) {
    m->state = INITIALISING;
    return OK;
}

int fmi2DoStep(Model *m, double t, double h, Boolean no_rollback) { return m->last_status = step(m, t, h); }

int fmi2GetBooleanStatus(Model *m, int kind, Boolean *value) {
    enum { DO_STEP_STATUS, PENDING_STATUS, LAST_SUCCESSFUL_TIME, TERMINATED };
    if (kind != TERMINATED || m->last_status != DISCARD) { return say(m, ERROR, "no such status", kind, 0); }
#ifdef STATUS_UNAVAILABLE
    /* The value of a call that failed means nothing. */
    *value = true;
    return DISCARD;
#else
    *value = m->v[FAULT] == TERMINATES;
    return OK;
#endif
}
#else
ACCESS(Float64, double, REAL)
ACCESS(Int32, int32_t, INTEGER)

/* The resources come as a path that ends in a separator. */
Model *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool visible,
                                   bool logging, bool event_mode, bool early_return, const unsigned *required,
                                   size_t required_count, void *environment, Logger logger, void *update) {
    char path[4096];
    snprintf(path, sizeof path, "%sdata/gain.txt", resources);
    return event_mode ? NULL : instantiate(token, path, logging ? logger : NULL, environment);
}

int fmi3EnterInitializationMode(Model *m, bool has_tolerance, double tolerance, double start, bool has_stop,
                                double stop) {
    m->v[TIME] = start;
    m->state = INITIALISING;
    return OK;
}

int fmi3DoStep(Model *m, double t, double h, bool no_rollback, bool *event, bool *terminate, bool *early, double *last) {
    *event = *early = false;
    *terminate = m->v[FAULT] == TERMINATES && t >= m->v[FAULT_AT];
    *last = t + h;
    return step(m, t, h);
}
#endif
