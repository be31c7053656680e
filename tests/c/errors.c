/* Every call of the C interface, with good arguments and bad. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model.h"
#include "nirom.h"

#define GIVES(call, status) assert((call) == NIROM_STATUS_##status)

enum { D = MODEL_INPUTS, N = MODEL_OUTPUTS, S = MODEL_SCRATCH, X = MODEL_EXTRAPOLATION_SCRATCH };

static NiromModel model = NIROM_MODEL_INIT;
static NiromPrediction prediction = NIROM_PREDICTION_INIT;
static uint32_t copy[MODEL_BLOB_BYTES / 4 + 1];
static float inputs[D], scratch[X], field[N], out[N];

static void loading(void) {
    NiromShape shape;
    GIVES(nirom_shape(&model, &shape), NOT_READY);
    GIVES(nirom_load(NULL, model_blob, sizeof model_blob), NULL_POINTER);
    GIVES(nirom_load(&model, NULL, sizeof model_blob), NULL_POINTER);
    GIVES(nirom_load(&model, model_blob, sizeof model_blob - 1), TRUNCATED);
    GIVES(nirom_load(&model, copy, sizeof copy), NOT_A_MODEL);
    char *odd = memcpy((char *)copy + 1, model_blob, sizeof model_blob);
    GIVES(nirom_load(&model, odd, sizeof model_blob), MISALIGNED);

    GIVES(nirom_load(&model, memcpy(copy, model_blob, sizeof model_blob), sizeof copy), OK);
    copy[100] ^= 1;
    GIVES(nirom_load(&model, copy, sizeof copy), CHECKSUM);
    GIVES(nirom_shape(&model, &shape), NOT_READY);
    copy[1] = 99;
    GIVES(nirom_load(&model, copy, sizeof copy), VERSION);

    GIVES(nirom_load(&model, model_blob, sizeof model_blob), OK);
    GIVES(nirom_shape(&model, NULL), NULL_POINTER);
    GIVES(nirom_shape(&model, &shape), OK);
    assert(shape.inputs == D && shape.outputs == N && shape.scratch == S && shape.has_std_dev);
    assert(shape.extrapolation_scratch == X);
    GIVES(nirom_ranges(&model, out, 2 * D - 1), OUTPUT_TOO_SMALL);
    GIVES(nirom_ranges(&model, out, 2 * D), OK);
    assert(memcmp(out, model_input_ranges, sizeof model_input_ranges) == 0);
}

static void predicting(void) {
    GIVES(nirom_field(&prediction, field, N), NOT_READY);
    GIVES(nirom_predict(NULL, &model, inputs, D, scratch, S), NULL_POINTER);
    GIVES(nirom_predict(&prediction, NULL, inputs, D, scratch, S), NULL_POINTER);
    GIVES(nirom_predict(&prediction, &model, NULL, D, scratch, S), NULL_POINTER);
    GIVES(nirom_predict(&prediction, &model, inputs, D, NULL, S), NULL_POINTER);
    GIVES(nirom_predict(&prediction, &model, inputs, D - 1, scratch, S), INPUT_COUNT);
    GIVES(nirom_predict(&prediction, &model, inputs, D, scratch, S - 1), SCRATCH_TOO_SMALL);
    GIVES(nirom_predict(&prediction, &model, inputs, D, scratch, S), OK);

    inputs[1] = 1e9f;
    inputs[2] = NAN;
    GIVES(nirom_predict(&prediction, &model, inputs, D, scratch, S), OUT_OF_RANGE);
    assert(prediction.refused_input == 1);
    GIVES(nirom_field(&prediction, field, N), NOT_READY);
    GIVES(nirom_clamp(&model, inputs, D - 1), INPUT_COUNT);
    GIVES(nirom_clamp(&model, inputs, D), OK);
    GIVES(nirom_predict(&prediction, &model, inputs, D, scratch, S), OUT_OF_RANGE);
    assert(prediction.refused_input == 2 && inputs[1] == model_input_ranges[1][1]);
    inputs[2] = 0;
    GIVES(nirom_predict(&prediction, &model, inputs, D, scratch, S), OK);
}

static void extrapolating(void) {
    inputs[1] = 1.5f;
    inputs[2] = INFINITY;
    GIVES(nirom_extrapolate(&prediction, &model, inputs, D, scratch, X), OUT_OF_RANGE);
    assert(prediction.refused_input == 2);
    inputs[2] = 0;
    GIVES(nirom_extrapolate(&prediction, &model, inputs, D - 1, scratch, X), INPUT_COUNT);
    GIVES(nirom_extrapolate(&prediction, &model, inputs, D, scratch, X - 1), SCRATCH_TOO_SMALL);
    GIVES(nirom_extrapolate(&prediction, &model, inputs, D, scratch, X), OK);
}

typedef NiromStatus Whole(NiromPrediction *, float *, size_t);
typedef NiromStatus Chunk(NiromPrediction *, size_t, float *, size_t);
typedef NiromStatus Chosen(NiromPrediction *, const uint32_t *, size_t, float *, size_t);

static void reading(Whole whole, Chunk chunk, Chosen chosen) {
    const uint32_t points[] = {N - 1, 7, N};
    GIVES(whole(NULL, field, N), NULL_POINTER);
    GIVES(whole(&prediction, NULL, N), NULL_POINTER);
    GIVES(whole(&prediction, (float *)((char *)field + 2), N), MISALIGNED);
    GIVES(whole(&prediction, field, N - 1), OUTPUT_TOO_SMALL);
    GIVES(whole(&prediction, field, N), OK);

    GIVES(chunk(&prediction, 5, out, N - 4), NO_SUCH_POINT);
    GIVES(chunk(&prediction, 5, out, N - 5), OK);
    assert(memcmp(out, field + 5, (N - 5) * sizeof *out) == 0);

    GIVES(chosen(&prediction, NULL, 2, out, 2), NULL_POINTER);
    GIVES(chosen(&prediction, points, 2, out, 1), OUTPUT_TOO_SMALL);
    GIVES(chosen(&prediction, points, 3, out, 3), NO_SUCH_POINT);
    GIVES(chosen(&prediction, points, 2, out, 2), OK);
    assert(out[0] == field[N - 1] && out[1] == field[7]);
}

int main(void) {
    loading();
    predicting();
    reading(nirom_field, nirom_field_chunk, nirom_field_at);
    reading(nirom_std_dev, nirom_std_dev_chunk, nirom_std_dev_at);
    extrapolating();
    reading(nirom_field, nirom_field_chunk, nirom_field_at);
    reading(nirom_std_dev, nirom_std_dev_chunk, nirom_std_dev_at);
    puts(nirom_status_text(NIROM_STATUS_NO_STD_DEV));
    puts(nirom_status_text(-1));
    return 0;
}
