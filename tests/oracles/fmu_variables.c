/* An FMU with text and arrays among its variables, for test_fmu_variables.py. -DFMI=2 or -DFMI=3 picks the interface.
 *
 * It holds two unlike lags and, for FMI 3, a mixer of arrays; the model description decides which of them is seen.
 * Every parameter and input shows in an output, so a value that goes astray changes the trace. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OK = 0, ERROR = 3 };
enum { ROWS = 2, COLUMNS = 3 };

/* Value references. Those of FMI 2 are unique only within a type, so there three parameters have the same one. */
enum { TIME, GAIN, A, B, P, Q, K, M, BIAS, U, D, Y, W, GEARS, ENABLED, ROW_COUNT, COLUMN_COUNT };
enum { INVERT = FMI == 2 ? GAIN : 20, LABEL = FMI == 2 ? GAIN : 21 };

#if FMI == 2
typedef int Boolean;
#define NAME(name) fmi2##name
#define VALUE_COUNT
#define VALUES count
#else
typedef bool Boolean;
#define NAME(name) fmi3##name
#define VALUE_COUNT , size_t value_count
#define VALUES value_count
#endif

typedef struct {
    double time, gain, a, b, p, q;
    Boolean invert;
    /* A number from 0 to 1 that depends on each byte of `label`, and on their order. */
    double digest;
    double k[COLUMNS], m[ROWS][COLUMNS], bias[ROWS], u[COLUMNS], d[ROWS][COLUMNS], y[ROWS], w[ROWS][COLUMNS];
    int32_t gears[ROWS];
    Boolean enabled[ROWS];
    uint64_t row_count, column_count;
    bool stepping;
} Model;

typedef enum { REAL, INTEGER, BOOLEAN, SIZE } Type;
typedef enum { PARAMETER, INPUT, READ_ONLY } Role;

typedef struct {
    unsigned reference;
    Type type;
    Role role;
    void *values;
    size_t bytes;
} Variable;

static int refuse(const char *why, unsigned reference) {
    printf("value reference %u: %s\n", reference, why);
    return ERROR;
}

static Variable find(Model *model, Type type, unsigned reference) {
#define FIELD(name) &model->name, sizeof model->name
    const Variable variables[] = {
        {TIME, REAL, READ_ONLY, FIELD(time)},
        {GAIN, REAL, PARAMETER, FIELD(gain)},
        {INVERT, BOOLEAN, PARAMETER, FIELD(invert)},
        {A, REAL, INPUT, FIELD(a)},
        {B, REAL, INPUT, FIELD(b)},
        {P, REAL, READ_ONLY, FIELD(p)},
        {Q, REAL, READ_ONLY, FIELD(q)},
        {K, REAL, PARAMETER, FIELD(k)},
        {M, REAL, PARAMETER, FIELD(m)},
        {BIAS, REAL, PARAMETER, FIELD(bias)},
        {GEARS, INTEGER, PARAMETER, FIELD(gears)},
        {ENABLED, BOOLEAN, PARAMETER, FIELD(enabled)},
        {U, REAL, INPUT, FIELD(u)},
        {D, REAL, INPUT, FIELD(d)},
        {Y, REAL, READ_ONLY, FIELD(y)},
        {W, REAL, READ_ONLY, FIELD(w)},
        {ROW_COUNT, SIZE, READ_ONLY, FIELD(row_count)},
        {COLUMN_COUNT, SIZE, READ_ONLY, FIELD(column_count)},
    };
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (variables[i].reference == reference && variables[i].type == type) { return variables[i]; }
    }
    return (Variable){.values = NULL};
}

/* Sets the variables if `from` is given, and else gets them. An array only ever moves as a whole. */
static int move(Model *model, Type type, const unsigned *references, size_t count, const void *from, void *to,
                size_t bytes) {
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        const Variable variable = find(model, type, references[i]);
        if (variable.values == NULL) { return refuse("not of this type", references[i]); }
        if (done + variable.bytes > bytes) { return refuse("too few values", references[i]); }
        if (from == NULL) {
            memcpy((char *)to + done, variable.values, variable.bytes);
        } else if (variable.role == INPUT || (variable.role == PARAMETER && !model->stepping)) {
            memcpy(variable.values, (const char *)from + done, variable.bytes);
        } else {
            return refuse("cannot be set", references[i]);
        }
        done += variable.bytes;
    }
    return done == bytes ? OK : refuse("too many values", count > 0 ? references[0] : 0);
}

#define ACCESS(Name, Value, type)                                                                                      \
    int NAME(Set##Name)(Model * model, const unsigned *references, size_t count, const Value *from VALUE_COUNT) {      \
        return move(model, type, references, count, from, NULL, VALUES * sizeof(Value));                               \
    }                                                                                                                  \
    int NAME(Get##Name)(Model * model, const unsigned *references, size_t count, Value *to VALUE_COUNT) {              \
        return move(model, type, references, count, NULL, to, VALUES * sizeof(Value));                                 \
    }

static double digest(const char *text) {
    const unsigned prime = 65521;
    unsigned sum = 0;
    for (; *text != '\0'; text++) { sum = (257 * sum + (unsigned char)*text) % prime; }
    return (double)sum / prime;
}

int NAME(SetString)(Model *model, const unsigned *references, size_t count, const char *const *from VALUE_COUNT) {
#if FMI == 3
    if (value_count != count) { return refuse("not one text for each reference", LABEL); }
#endif
    for (size_t i = 0; i < count; i++) {
        if (references[i] != LABEL || model->stepping) { return refuse("cannot be set", references[i]); }
        model->digest = digest(from[i]);
    }
    return OK;
}

int NAME(Reset)(Model *model) {
    *model = (Model){
        .gain = 2,
        .digest = digest("plain"),
        .k = {0.5, 1.5, 2.5},
        .m = {{1.1, 1.2, 1.3}, {2.1, 2.2, 2.3}},
        .bias = {0.25, 0.25},
        .gears = {1, 2},
        .enabled = {true, true},
        .u = {0.1, 0.2, 0.3},
        .row_count = ROWS,
        .column_count = COLUMNS,
    };
    return OK;
}

static Model *instantiate(void) {
    Model *model = malloc(sizeof *model);
    NAME(Reset)(model);
    return model;
}

static void lag(double *state, double target, double tau, double h) {
    *state += (1 - exp(-h / tau)) * (target - *state);
}

static int step(Model *model, double t, double h) {
    if (!model->stepping || fabs(t - model->time) > 1e-9) { return refuse("out of step", TIME); }
    lag(&model->p, (model->invert ? -1 : 1) * model->gain * (model->a - model->b), 0.1, h);
    lag(&model->q, model->a + 0.5 * model->b + model->digest, 0.7, h);
    for (int i = 0; i < ROWS; i++) {
        double sum = model->bias[i];
        for (int j = 0; j < COLUMNS; j++) {
            model->w[i][j] = model->m[i][j] * model->k[j] * model->u[j] + model->d[i][j];
            sum += model->w[i][j];
        }
        lag(&model->y[i], model->enabled[i] * model->gears[i] * sum, 0.5, h);
    }
    model->time = t + h;
    return OK;
}

ACCESS(Boolean, Boolean, BOOLEAN)

int NAME(Terminate)(Model *model) { return OK; }
void NAME(FreeInstance)(Model *model) { free(model); }

int NAME(ExitInitializationMode)(Model *model) {
    model->stepping = true;
    return OK;
}

#if FMI == 2
ACCESS(Real, double, REAL)

Model *fmi2Instantiate(const char *name, int type, const char *guid, const char *resources, const void *callbacks,
                       Boolean visible, Boolean logging) {
    return instantiate();
}

int fmi2SetupExperiment(Model *model, Boolean has_tolerance, double tolerance, double start, Boolean has_stop,
                        double stop) {
    model->time = start;
    return OK;
}

int fmi2EnterInitializationMode(Model *model) { return OK; }
int fmi2DoStep(Model *model, double t, double h, Boolean no_rollback) { return step(model, t, h); }
#else
ACCESS(Float64, double, REAL)
ACCESS(Int32, int32_t, INTEGER)
ACCESS(UInt64, uint64_t, SIZE)

Model *fmi3InstantiateCoSimulation(const char *name, const char *token, const char *resources, bool visible,
                                   bool logging, bool event_mode, bool early_return, const unsigned *required,
                                   size_t required_count, void *environment, void *logger, void *update) {
    return instantiate();
}

int fmi3EnterInitializationMode(Model *model, bool has_tolerance, double tolerance, double start, bool has_stop,
                                double stop) {
    model->time = start;
    return OK;
}

int fmi3DoStep(Model *model, double t, double h, bool no_rollback, bool *event, bool *terminate, bool *early,
               double *last) {
    *event = *terminate = *early = false;
    *last = t + h;
    return step(model, t, h);
}
#endif
