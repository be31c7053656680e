// A product for devices with local memory. A group of SIDE x SIDE items makes one tile, and each
// item keeps ITEM_ROWS x ITEM_COLUMNS sums in registers. Slices of a and b, DEPTH deep, pass
// through local memory; the next slice is fetched while this one is multiplied.

#define ITEM_ROWS (TILE_ROWS / SIDE)
#define ITEM_COLUMNS (TILE_COLUMNS / SIDE)
#define SHARE(width) ((width) * DEPTH / (SIDE * SIDE))

// Where an item's n-th value lies in a slice, such that neighbours read neighbouring addresses.
#define PLACE(n, width, contiguous)                              \
    const int index = item + (n) * SIDE * SIDE;                  \
    const int i = (contiguous) ? index % (width) : index / DEPTH; \
    const int k = (contiguous) ? index / (width) : index % DEPTH;

// An item's rows and columns come in adjacent pairs, so that one load brings two.
#define SPREAD(n, id) (((n) / 2 * SIDE + (id)) * 2 + (n) % 2)

kernel __attribute__((reqd_work_group_size(SIDE, SIDE, 1)))
void NAME(PRODUCT_ARGUMENTS) {
    // The padding spreads transposed writes over the memory banks.
    local real a_slice[DEPTH][TILE_ROWS + 2] __attribute__((aligned(16)));
    local real b_slice[DEPTH][TILE_COLUMNS + 2] __attribute__((aligned(16)));
    const int x = get_local_id(0), y = get_local_id(1), item = x + SIDE * y;
    const int top = get_group_id(0) * TILE_ROWS, left = get_group_id(1) * TILE_COLUMNS;
    if (lower && top + TILE_ROWS <= left) return;

    real sums[ITEM_ROWS][ITEM_COLUMNS] = {{0}};
    real a_next[SHARE(TILE_ROWS)], b_next[SHARE(TILE_COLUMNS)];
    for (int first = 0; first < depth + DEPTH; first += DEPTH) {
        UNROLLED (int n = 0; n < SHARE(TILE_ROWS); n++) {
            PLACE(n, TILE_ROWS, a_down == 1)
            a_next[n] = top + i < rows && first + k < depth ? AT(a, top + i, first + k) : 0;
        }
        UNROLLED (int n = 0; n < SHARE(TILE_COLUMNS); n++) {
            PLACE(n, TILE_COLUMNS, b_across == 1)
            b_next[n] = left + i < columns && first + k < depth ? AT(b, first + k, left + i) : 0;
        }
        if (first > 0) {
            UNROLLED (int k = 0; k < DEPTH; k++) {
                UNROLLED (int i = 0; i < ITEM_ROWS; i++) {
                    UNROLLED (int j = 0; j < ITEM_COLUMNS; j++) {
                        sums[i][j] += a_slice[k][SPREAD(i, x)] * b_slice[k][SPREAD(j, y)];
                    }
                }
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        UNROLLED (int n = 0; n < SHARE(TILE_ROWS); n++) {
            PLACE(n, TILE_ROWS, a_down == 1)
            a_slice[k][i] = a_next[n];
        }
        UNROLLED (int n = 0; n < SHARE(TILE_COLUMNS); n++) {
            PLACE(n, TILE_COLUMNS, b_across == 1)
            b_slice[k][i] = b_next[n];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    UNROLLED (int j = 0; j < ITEM_COLUMNS; j++) {
        UNROLLED (int i = 0; i < ITEM_ROWS; i++) {
            const int row = top + SPREAD(i, x), column = left + SPREAD(j, y);
            if (row < rows && column < columns && (!lower || row >= column)) {
                OUT(row, column) = BLEND(OUT(row, column), sums[i][j]);
            }
        }
    }
}
