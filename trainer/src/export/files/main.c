/* Prints the field near the middle of the inputs' ranges. Exporting again keeps your edits. */
#include <stdio.h>
#include <stdlib.h>

#include "model.h"
#include "nirom.h"

static float scratch[@@_SCRATCH];
static float field[@@_OUTPUTS];

static void check(NiromStatus status) {
    if (status != NIROM_STATUS_OK) {
        fprintf(stderr, "error: %s\n", nirom_status_text(status));
        exit(1);
    }
}

static void print_field(const char *title) {
    puts(title);
    for (size_t point = 0; point < @@_OUTPUTS; point++) {
        printf("%.9g\n", (double)field[point]);
    }
}

int main(void) {
    NiromModel model = NIROM_MODEL_INIT;
    check(nirom_load(&model, @_blob, sizeof @_blob));

    float inputs[@@_INPUTS];
    for (size_t input = 0; input < @@_INPUTS; input++) {
        inputs[input] = (@_input_ranges[input][0] + @_input_ranges[input][1]) / 2;
    }
    /* The runs may lie away from the middle, as those of a mixture do. */
    check(nirom_clamp(&model, inputs, @@_INPUTS));
    for (size_t input = 0; input < @@_INPUTS; input++) {
        printf("%s = %.9g\n", @_input_names[input], (double)inputs[input]);
    }

    NiromPrediction prediction = NIROM_PREDICTION_INIT;
    check(nirom_predict(&prediction, &model, inputs, @@_INPUTS, scratch, @@_SCRATCH));
    check(nirom_field(&prediction, field, @@_OUTPUTS));
    print_field("field");
#if @@_HAS_STD_DEV
    check(nirom_std_dev(&prediction, field, @@_OUTPUTS));
    print_field("standard deviation");
#endif
    return 0;
}
