/* The textbook POD + GP model in plain C, as a baseline. Prints its ticks and its field. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>

#include "weights.h"

typedef struct {
    int inputs, runs, modes, points;
    const float *centres;   /* runs x inputs */
    const float *scales;    /* modes x inputs: one over the length scales */
    const float *weights;   /* modes x runs */
    const float *constants; /* modes */
    const float *basis;     /* points x modes */
    const float *means;     /* points */
    const float *spreads;   /* points */
} Classic;

__attribute__((noipa)) static void predict(const Classic *model, const float *x, float *latents,
                                           float *field) {
    for (int mode = 0; mode < model->modes; mode++) {
        float sum = model->constants[mode];
        for (int run = 0; run < model->runs; run++) {
            float squared = 0;
            for (int input = 0; input < model->inputs; input++) {
                float distance = (x[input] - model->centres[run * model->inputs + input]) *
                                 model->scales[mode * model->inputs + input];
                squared += distance * distance;
            }
            sum += model->weights[mode * model->runs + run] * expf(-0.5f * squared);
        }
        latents[mode] = sum;
    }
    for (int point = 0; point < model->points; point++) {
        float sum = 0;
        for (int mode = 0; mode < model->modes; mode++) {
            sum += model->basis[point * model->modes + mode] * latents[mode];
        }
        field[point] = model->means[point] + model->spreads[point] * sum;
    }
}

extern volatile uint32_t systick_wraps;

int main(void) {
    static const Classic model = {INPUTS,  RUNS,      MODES, POINTS, centres, scales,
                                  weights, constants, basis, means,  spreads};
    static float latents[MODES], field[POINTS];
    enum { CONTROL, RELOAD, CURRENT, PERIOD = 1 << 24 };
    volatile uint32_t *systick = (volatile uint32_t *)0xE000E010;

    systick[RELOAD] = PERIOD - 1;
    systick[CURRENT] = 0;
    systick[CONTROL] = 7; /* on the core's clock, with its interrupt, and running */
    predict(&model, x, latents, field);
    systick[CONTROL] = 4;
    printf("%lu\n", systick_wraps * PERIOD + (PERIOD - systick[CURRENT]) % PERIOD);
    for (int point = 0; point < POINTS; point++) {
        printf("%g\n", (double)field[point]);
    }
    return 0;
}
