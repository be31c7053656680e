// A product for devices with caches and SIMD registers. One item makes a whole tile: it packs
// slices of a and b, DEPTH deep, into strips, and multiplies each pair of strips in twelve
// registers of type `lanes`, which holds LANES reals.

#define STRIP_ROWS (2 * LANES)
#define STRIP_COLUMNS 6

// strip[k][i] = source[i * along + k * deeper] for i < count, and zero up to `width`.
__attribute__((always_inline)) static inline void pack(
    real *restrict strip, int width, int count, int depth,
    const global real *restrict source, long along, long deeper
) {
    if (count >= width && along == 1) {
        for (int k = 0; k < depth; k++) {
            UNROLLED (int i = 0; i < width; i++) strip[k * width + i] = source[i + k * deeper];
        }
    } else if (count >= width) {
        for (int k = 0; k < depth; k++) {
            UNROLLED (int i = 0; i < width; i++) strip[k * width + i] = source[i * along + k * deeper];
        }
    } else {
        for (int k = 0; k < depth; k++) {
            for (int i = 0; i < width; i++) {
                strip[k * width + i] = i < count ? source[i * along + k * deeper] : 0;
            }
        }
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void NAME(PRODUCT_ARGUMENTS) {
    const int top = get_group_id(0) * TILE_ROWS, left = get_group_id(1) * TILE_COLUMNS;
    const int bottom = min(top + TILE_ROWS, rows), right = min(left + TILE_COLUMNS, columns);
    if (lower && bottom <= left) return;

    real a_strips[TILE_ROWS * DEPTH] __attribute__((aligned(64))), b_strip[STRIP_COLUMNS * DEPTH];
    // An empty product still takes one turn, to apply `keep`.
    for (int first = 0; first < max(depth, 1); first += DEPTH, keep = 1) {
        const int slice = min(DEPTH, depth - first);
        for (int row = top; row < bottom; row += STRIP_ROWS) {
            real *strip = a_strips + (row - top) * DEPTH;
            pack(strip, STRIP_ROWS, bottom - row, slice, &AT(a, row, first), a_down, a_across);
        }
        for (int column = left; column < right; column += STRIP_COLUMNS) {
            pack(b_strip, STRIP_COLUMNS, right - column, slice, &AT(b, first, column), b_across, b_down);
            for (int row = top; row < bottom; row += STRIP_ROWS) {
                if (lower && row + STRIP_ROWS <= column) continue;
                const lanes *a_strip = (const lanes *)(a_strips + (row - top) * DEPTH);
                lanes sums[2 * STRIP_COLUMNS] = {0};
                for (int k = 0; k < slice; k++) {
                    UNROLLED (int n = 0; n < 2 * STRIP_COLUMNS; n++) {
                        sums[n] += a_strip[2 * k + n % 2] * b_strip[k * STRIP_COLUMNS + n / 2];
                    }
                }

                const bool inside = row + STRIP_ROWS <= bottom && column + STRIP_COLUMNS <= right;
                if (inside && (!lower || row >= column + STRIP_COLUMNS)) {
                    UNROLLED (int n = 0; n < 2 * STRIP_COLUMNS; n++) {
                        global real *entries = &OUT(row + n % 2 * LANES, column + n / 2);
                        store_lanes(BLEND(load_lanes(0, entries), sums[n]), 0, entries);
                    }
                    continue;
                }
                real edge[STRIP_COLUMNS * STRIP_ROWS];
                UNROLLED (int n = 0; n < 2 * STRIP_COLUMNS; n++) store_lanes(sums[n], n, edge);
                for (int j = column; j < min(column + STRIP_COLUMNS, right); j++) {
                    for (int i = lower ? max(row, j) : row; i < min(row + STRIP_ROWS, bottom); i++) {
                        OUT(i, j) = BLEND(OUT(i, j), edge[(j - column) * STRIP_ROWS + i - row]);
                    }
                }
            }
        }
    }
}
