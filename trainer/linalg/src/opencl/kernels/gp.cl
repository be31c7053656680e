// The f64 steps of a GP's kernel matrix and blocked Cholesky. See the Solver trait.

kernel void add_term(OUTPUT, INPUT(inputs), int count, INPUT(factors), int rank, int shape,
                     real noise) {
    const int i = get_global_id(0), j = get_global_id(1);
    if (i >= rows || i < j) return;
    real squared = 0;
    for (int k = 0; k < count; k++) {
        const real gap = AT(inputs, i, k) - AT(inputs, j, k);
        squared += gap * gap;
    }
    const real a = shape == RBF ? squared / 2 : sqrt((shape == MATERN52 ? 5 : 3) * squared);
    const real polynomial = shape == RBF ? 1 : shape == MATERN52 ? 1 + a + squared * 5 / 3 : 1 + a;
    real product = 0;
    for (int k = 0; k < rank; k++) product += AT(factors, i, k) * AT(factors, j, k);
    OUT(i, j) += product * (polynomial * exp(-a)) + (i == j ? noise : 0);
}

// One group, in which item i owns row i. l[j][i] is L's entry (i, j).
kernel __attribute__((reqd_work_group_size(PANEL, 1, 1)))
void factorise(OUTPUT, global real *pivots) {
    local real l[PANEL][PANEL];
    const int i = get_local_id(0);
    for (int j = 0; j < columns; j++) l[j][i] = j <= i && i < rows ? OUT(i, j) : 0;
    for (int j = 0; j < columns; j++) {
        barrier(CLK_LOCAL_MEM_FENCE);
        real rest = l[j][i];
        for (int k = 0; k < j; k++) rest -= l[k][i] * l[k][j];
        if (i == j) pivots[j] = l[j][j] = sqrt(rest);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i > j) l[j][i] = rest / l[j][j];
    }
    for (int j = 0; j <= i && i < rows; j++) OUT(i, j) = l[j][i];
}

// Item i solves x T = b for row i. A lower triangle T is an upper one with its order reversed.
kernel __attribute__((reqd_work_group_size(PANEL, 1, 1)))
void divide(OUTPUT, INPUT(triangle), int upper) {
#define ORDER(j) (upper ? (j) : columns - 1 - (j))
    local real t[PANEL][PANEL];
    const int item = get_local_id(0), i = get_global_id(0);
    for (int j = item; j < columns; j++) t[j][item] = AT(triangle, ORDER(item), ORDER(j));
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i >= rows) return;
    real x[PANEL];
    for (int j = 0; j < columns; j++) x[j] = OUT(i, ORDER(j));
    for (int j = 0; j < columns; j++) {
        real rest = x[j];
        for (int k = 0; k < j; k++) rest -= x[k] * t[j][k];
        OUT(i, ORDER(j)) = x[j] = rest / t[j][j];
    }
}

kernel void add_row_squares(global real *sums, INPUT(block), int rows, int columns) {
    const int i = get_global_id(0);
    if (i >= rows) return;
    real sum = 0;
    for (int j = 0; j < columns; j++) sum += AT(block, i, j) * AT(block, i, j);
    sums[i] += sum;
}
