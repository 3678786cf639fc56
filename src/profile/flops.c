#include "profile/flops.h"

#include <string.h>

static double product(const struct numbers *shape, size_t first)
{
    double result = shape->count > first;
    for (size_t i = first; i < shape->count; i++)
        result *= shape->items[i];
    return result;
}

static double of_product(const struct numbers *factors)
{
    size_t count = factors[1].count;
    return count < 2 ? 0 : 2 * product(&factors[0], 0) * factors[1].items[count - 1];
}

static double of_mm(const struct inputs *inputs)
{
    return of_product(&inputs->shapes[0]);
}

static double of_addmm(const struct inputs *inputs)
{
    return of_product(&inputs->shapes[1]);
}

/* Each weight is used once at each position of each sample. */
static double at_positions(const struct numbers *tensor, const struct numbers *weight)
{
    return 2 * tensor->items[0] * product(tensor, 2) * product(weight, 0);
}

/* One number stands for every dimension. */
static double setting(const struct numbers *values, size_t dimension)
{
    return values->items[MIN(dimension, values->count - 1)];
}

static double of_convolution(const struct inputs *inputs)
{
    enum { INPUT, WEIGHT, STRIDE = 3, PADDING, DILATION, TRANSPOSED };
    const struct numbers *values = inputs->values, *weight = &inputs->shapes[WEIGHT];
    struct numbers positions = inputs->shapes[INPUT];
    for (size_t i = STRIDE; i <= TRANSPOSED; i++)
        if (values[i].count == 0 || weight->count != positions.count)
            return 0;
    for (size_t i = 2; i < positions.count && values[TRANSPOSED].items[0] == 0; i++) {
        double reach = setting(&values[DILATION], i - 2) * (weight->items[i] - 1) + 1;
        double room = positions.items[i] + 2 * setting(&values[PADDING], i - 2) - reach;
        double moves = room / setting(&values[STRIDE], i - 2);
        positions.items[i] = moves >= 0 && moves < 1e15 ? (double)(int64_t)moves + 1 : 0;
    }
    return at_positions(&positions, weight);
}

static double of_convolution_backward(const struct inputs *inputs)
{
    enum { GRADIENT, INPUT, WEIGHT, TRANSPOSED = 7, WANTED = 10 };
    const struct numbers *values = inputs->values;
    if (values[TRANSPOSED].count == 0 || values[WANTED].count < 2)
        return 0;
    return (values[WANTED].items[0] + values[WANTED].items[1]) *
           at_positions(&inputs->shapes[values[TRANSPOSED].items[0] == 0 ? GRADIENT : INPUT],
                        &inputs->shapes[WEIGHT]);
}

typedef double formula(const struct inputs *inputs);

/* The operators above these, such as linear, matmul and conv2d, call them. */
static formula *formula_of(const char *op)
{
    static const struct {
        const char *op;
        formula *of;
    } formulas[] = {
        {"aten::mm", of_mm},
        {"aten::bmm", of_mm},
        {"aten::_scaled_mm", of_mm},
        {"aten::addmm", of_addmm},
        {"aten::_addmm_activation", of_addmm},
        {"aten::baddbmm", of_addmm},
        {"aten::convolution", of_convolution},
        {"aten::convolution_backward", of_convolution_backward},
    };
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        if (strcmp(op, formulas[i].op) == 0)
            return formulas[i].of;
    return NULL;
}

bool flops_are_counted(const char *op)
{
    return formula_of(op) != NULL;
}

double flops_of(const char *op, const struct inputs *inputs)
{
    formula *of = formula_of(op);
    return of ? of(inputs) : 0;
}
