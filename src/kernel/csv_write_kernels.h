/* csv_write_kernels.h: columns to lines of CSV. */
#pragma once
#include "kernel/isa.h"
#include "kernel/text.h"

typedef enum { CSV_CELLS_TEXT, CSV_CELLS_INT32, CSV_CELLS_INT64 } CsvCellKind;

typedef struct {
    CsvCellKind kind;
    const void *values;
    const uint8_t *nulls; /* never NULL */
} CsvCells;

typedef struct {
    const CsvCells *columns;
    int column_count;
    uint32_t row_count;
    char separator, quote; /* neither is part of any integer */
    Text null_text;        /* text that equals it is quoted */
} CsvLines;

typedef struct {
    /* No fewer bytes than `write` will take. */
    size_t (*measure)(const CsvLines *lines);
    /* Returns the end, and may scribble on 64 bytes past it. */
    char *(*write)(const CsvLines *lines, char *out);
} CsvWriteKernels;

DECLARE_KERNELS(CsvWriteKernels, csv_write_kernels)
