// The host defines `real` and the sizes in capitals.

// Entry (i, j) of an operand m is m[m_start + i * m_down + j * m_across].
#define INPUT(m) const global real *restrict m, long m##_start, long m##_down, long m##_across
#define AT(m, i, j) m[m##_start + (i) * m##_down + (j) * m##_across]

// An output is never transposed.
#define OUTPUT global real *restrict out, long out_start, long out_across, int rows, int columns
#define OUT(i, j) out[out_start + (i) + (j) * out_across]

// out = keep * out + factor * a b, skipping entries above the diagonal if `lower`.
#define PRODUCT_ARGUMENTS OUTPUT, INPUT(a), INPUT(b), int depth, int lower, real keep, real factor

// A `keep` of zero overwrites even NaN.
#define BLEND(old, new) (keep == 0 ? factor * (new) : keep * (old) + factor * (new))

#define UNROLLED _Pragma("unroll") for
