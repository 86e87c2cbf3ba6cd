/* MPI_Dims_create: the factors whose largest and smallest differ least. Among equals it takes
 * those whose smallest factor is greatest, then whose next smallest is, and so on. */
#include "base/error.h"
#include "comm/topology/topologies.h"

#include <limits.h>
#include <string.h>

/* No int has more divisors, or as many factors above 1. */
enum { DIVISOR_LIMIT = 1600, FACTOR_LIMIT = 31 };

struct search {
    int divisors[DIVISOR_LIMIT], divisor_count; /* ascending */
    int factor_count;
    int trial[FACTOR_LIMIT], best[FACTOR_LIMIT]; /* descending */
    int best_spread;
};

static void list_divisors(struct search *search, int number) {
    for (int divisor = 1; divisor <= number / divisor; divisor++)
        if (number % divisor == 0) search->divisors[search->divisor_count++] = divisor;
    for (int i = search->divisor_count - 1; i >= 0; i--)
        if (number / search->divisors[i] != search->divisors[i])
            search->divisors[search->divisor_count++] = number / search->divisors[i];
}

/* Stops growing once it is above every int. */
static int64_t power(int64_t base, int exponent) {
    int64_t result = 1;
    while (exponent-- > 0 && result <= INT_MAX) result *= base;
    return result;
}

static int largest_prime_factor(int number) {
    for (int divisor = 2; divisor <= number / divisor; divisor++)
        while (number > divisor && number % divisor == 0) number /= divisor;
    return number;
}

static void keep_if_better(struct search *search) {
    int i = search->factor_count - 1, spread = search->trial[0] - search->trial[i];
    while (i > 0 && search->trial[i] == search->best[i]) i--;
    if (spread == search->best_spread && search->trial[i] < search->best[i]) return;
    search->best_spread = spread;
    memcpy(search->best, search->trial, sizeof search->best);
}

/* Tries the ways to split `rest` into the factors from `depth` on. */
static void explore(struct search *search, int depth, int rest) {
    int left = search->factor_count - depth;
    if (left == 0) {
        keep_if_better(search);
        return;
    }
    int least = largest_prime_factor(rest), most = depth ? search->trial[depth - 1] : rest;
    for (int i = 0; i < search->divisor_count && search->divisors[i] <= most; i++) {
        int factor = search->divisors[i];
        if (factor < least || rest % factor != 0 || power(factor, left) < rest) continue;
        search->trial[depth] = factor;
        /* To match the best so far, no factor may be below this. */
        int64_t floor = max64(1, search->trial[0] - search->best_spread);
        if (power(floor, left - 1) > rest / factor) return;
        if (factor >= floor) explore(search, depth + 1, rest / factor);
    }
}

int grid_balance(int size, int dimension_count, int *extents) {
    if (size < 1) return error_new(MPI_ERR_ARG, "nnodes is %d, but must be positive", size);
    int rest = size, free_count = 0;
    for (int i = 0; i < dimension_count; i++) {
        if (extents[i] < 0)
            return error_new(MPI_ERR_DIMS, "dims[%d] is %d, but must not be negative", i,
                             extents[i]);
        if (extents[i] == 0)
            free_count++;
        else
            rest = rest % extents[i] == 0 ? rest / extents[i] : 0;
    }
    if (rest == 0 || (free_count == 0 && rest != 1))
        return error_new(MPI_ERR_DIMS, "no grid of %d nodes has the extents given in dims", size);
    if (free_count == 0) return MPI_SUCCESS;

    struct search search = {.factor_count = (int)min64(free_count, FACTOR_LIMIT),
                            .best_spread = INT_MAX};
    list_divisors(&search, rest);
    explore(&search, 0, rest);
    for (int i = 0, used = 0; i < dimension_count; i++)
        if (extents[i] == 0) extents[i] = used < FACTOR_LIMIT ? search.best[used++] : 1;
    return MPI_SUCCESS;
}
