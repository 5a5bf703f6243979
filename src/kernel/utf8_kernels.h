/* utf8_kernels.h: whether bytes are UTF-8. */
#pragma once
#include "kernel/isa.h"

typedef struct {
    /* Whether all is valid; if not, `*fault` is the first byte at which that shows, or `length`
     * for a character cut short. The bytes may be read 64 past their end. */
    bool (*validate)(const char *bytes, size_t length, size_t *fault);
} Utf8Kernels;

DECLARE_KERNELS(Utf8Kernels, utf8_kernels)
