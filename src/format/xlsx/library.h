/* library.h: libxlsxwriter, loaded only when a workbook is written. Linking it would slow the start
 * of every query. */
#pragma once
#include <xlsxwriter.h>

#include "base/arena.h"

#define XLSX_FUNCTIONS(F)                                                                          \
    F(workbook_new_opt)                                                                            \
    F(workbook_add_worksheet)                                                                      \
    F(workbook_add_format)                                                                         \
    F(workbook_close)                                                                              \
    F(lxw_strerror)                                                                                \
    F(format_set_bold)                                                                             \
    F(format_set_num_format)                                                                       \
    F(worksheet_freeze_panes)                                                                      \
    F(worksheet_set_column)                                                                        \
    F(worksheet_write_boolean)                                                                     \
    F(worksheet_write_number)                                                                      \
    F(worksheet_write_string)

typedef struct {
#define XLSX_MEMBER(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses) */
    XLSX_FUNCTIONS(XLSX_MEMBER)
#undef XLSX_MEMBER
} XlsxLibrary;

/* It stays loaded as long as `arena`. */
MUST_CHECK Status xlsx_library_load(Arena *arena, XlsxLibrary *out, Error *err);
