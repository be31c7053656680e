// One item per entry. The formulas are stated on the Backend trait.

#define ENTRY const long n = get_global_id(0); if (n >= count) return;

kernel void clear(long count, global real *out) {
    ENTRY
    out[n] = 0;
}

kernel void copy(OUTPUT, INPUT(source)) {
    const int i = get_global_id(0), j = get_global_id(1);
    if (i < rows) OUT(i, j) = AT(source, i, j);
}

kernel void combine(long count, global real *out, const global real *other, real keep, real factor) {
    ENTRY
    out[n] = BLEND(out[n], other[n]);
}

kernel void multiply(long count, global real *out, const global real *other) {
    ENTRY
    out[n] *= other[n];
}

kernel void silu(long count, global real *out, global real *z) {
    ENTRY
    const real sigmoid = 1 / (1 + exp(-z[n])), value = z[n] * sigmoid;
    out[n] = value;
    z[n] = sigmoid + value * (1 - sigmoid);
}

kernel void adam(
    long count, global real *weights, const global real *gradient, global real *mean,
    global real *mean_square, real beta1, real rest1, real beta2, real rest2, real shrink,
    real size, real epsilon
) {
    ENTRY
    const real g = gradient[n];
    const real m = beta1 * mean[n] + rest1 * g, v = beta2 * mean_square[n] + rest2 * g * g;
    mean[n] = m;
    mean_square[n] = v;
    weights[n] = shrink * weights[n] - size * m / (sqrt(v) + epsilon);
}

// One partial sum per item; the host adds them up in f64.
kernel void sum_squares(long count, global real *sums, const global real *values) {
    real sum = 0;
    for (long n = get_global_id(0); n < count; n += get_global_size(0)) sum += values[n] * values[n];
    sums[get_global_id(0)] = sum;
}
