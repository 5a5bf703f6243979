/* page_files.h: the files of src/web/page, which the build turns into C. */
#pragma once
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *text;
} PageFile;

/* The last has a NULL name. */
extern const PageFile PAGE_FILES[];

/* NULL if there is none. */
static inline const char *page_file(const char *name) {
    const PageFile *file = PAGE_FILES;
    while (file->name && strcmp(file->name, name) != 0) file++;
    return file->text;
}
