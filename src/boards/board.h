/* board.h: one board of a path, and the kinds of board.
 *
 * A kind's function checks the board's fields and sets `out`: to the rows that the board passes on,
 * or to another view of it. */
#pragma once
#include "boards/fields.h"

typedef struct {
    Compiler *compiler;
    const json_t *fields;
    tenon_view view; /* one that the kind has */
    Dataset input;
    Dataset incoming; /* its "with", if the kind takes one */
    Dataset out;      /* starts with no query, and no columns */
} Board;

typedef Status BoardFunction(Board *board, Error *err);

/* Each in the file of its name. */
MUST_CHECK BoardFunction join_board, union_board, diff_board, filter_board;
/* column_boards.c */
MUST_CHECK BoardFunction expression_board, columns_board, sort_board;
/* summary_boards.c */
MUST_CHECK BoardFunction histogram_board, pivot_board, table_board, summary_board;

/* Compiles the path up to and including board number `last`, of which it gives the `view`. */
MUST_CHECK Status path_compile(Compiler *compiler, json_t *path, int last, tenon_view view,
                               Dataset *out, Error *err);
/* Puts "board 2 (join): " before the message. */
MUST_CHECK Status board_blame(const json_t *path, int number, Error *err);

/* Ways to set `out`. */

/* The input as it is. Returns OK. */
Status board_pass(Board *board);
/* All the input's columns, with a clause such as WHERE. */
void board_pass_with(Board *board, const char *keyword, const char *clause);
/* Makes `groups` the first columns; the caller then adds the names of the values. */
MUST_CHECK Status board_start_groups(Board *board, const Names *groups, Error *err);
/* A row for each group, sorted by the groups unless there is an `order`. */
void board_group(Board *board, const Names *groups, const Parts *values, const char *order);
