/* {generated}. Do not edit. */
#ifndef @@_MODEL_H
#define @@_MODEL_H

#include <stdint.h>

#define @@_BLOB_BYTES {blob_bytes}
#define @@_HAS_STD_DEV {has_std_dev}

/* Buffer lengths, in float values. */
#define @@_INPUTS {input_count}
#define @@_OUTPUTS {outputs}
#define @@_SCRATCH {scratch}
#define @@_EXTRAPOLATION_SCRATCH {extrapolation_scratch}

/* The position of each input. */
{inputs}
/* Where each named field lies in the output. */
{fields}
#ifdef __cplusplus
extern "C" {{
#endif

/* Words, so that it is aligned. */
extern const uint32_t @_blob[@@_BLOB_BYTES / 4];
extern const char *const @_input_names[@@_INPUTS];
/* The lowest and highest valid value of each input. */
extern const float @_input_ranges[@@_INPUTS][2];

#ifdef __cplusplus
}}
#endif

#endif
