/* row_kernels.h: values between arrays and the fields of rows that lie anywhere. */
#pragma once
#include "kernel/isa.h"

/* A field at `offset` in each row. If `width` is less than `value_width`, which is then 4, 8 or
 * 16, it holds an integer less `base`, unsigned, in 1, 2, 4 or 8 bytes. */
typedef struct {
    uint32_t offset, width, value_width;
    int64_t base;
} FieldShape;

typedef struct {
    /* False if a value that is not NULL does not fit. `nulls` may be NULL. */
    bool (*store)(FieldShape shape, const void *values, const uint8_t *nulls, uint32_t count,
                  char *const *rows);
    void (*load)(FieldShape shape, char *const *rows, uint32_t count, void *values);
} RowKernels;

DECLARE_KERNELS(RowKernels, row_kernels)
