/* partition_name.h: folder names of the form `key=value`, escaped as Hive and Spark do. */
#pragma once
#include "base/buffer.h"
#include "column/spelling/cursor.h"

/* Appends `key=value/`. NULL `value` stands for NULL. Whatever the two hold, that is one name, and
 * neither `.` nor `..`. */
MUST_CHECK Status partition_name_append(Buffer *out, const char *key, const Cursor *value,
                                        Error *err);

/* `*key` is NULL if the name is not of that form, and `value->at` if the value is NULL. Both live
 * in `arena`, and are not checked to be UTF-8. */
MUST_CHECK Status partition_name_parse(Arena *arena, Cursor name, const char **key, Cursor *value,
                                       Error *err);
