/* pattern_kernels.h: matching text against fixed pieces with anything between them, as a LIKE
 * pattern without `_` asks. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

typedef struct {
    const char *bytes; /* may be read 64 past their end */
    uint32_t length;
} Piece;

/* `head%inner[0]%inner[1]%...%tail`. Only the head and the tail may be empty. */
typedef struct {
    Piece head, tail;
    const Piece *inner;
    int inner_count;
} Pattern;

typedef struct {
    /* Sets the flags of the `count` listed rows only; of the first `count` if `rows` is NULL. The
     * array and the bytes of its texts may be read 64 past their end. */
    void (*match)(const Pattern *pattern, const Text *texts, const uint32_t *rows, uint32_t count,
                  uint8_t *out);
} PatternKernels;

DECLARE_KERNELS(PatternKernels, pattern_kernels)
