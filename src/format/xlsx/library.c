#include "format/xlsx/library.h"

#include <dlfcn.h>

static void unload(void *handle) { dlclose(handle); }

static Status fail_to_load(Error *err) {
    error_fill(err, STATE_NOT_SUPPORTED, "cannot write a workbook: %s", dlerror());
    return FAIL_HINT(err, "Install libxlsxwriter, or write CSV.");
}

Status xlsx_library_load(Arena *arena, XlsxLibrary *out, Error *err) {
    static const struct {
        const char *name;
        size_t offset;
    } functions[] = {
#define XLSX_ENTRY(name) {#name, offsetof(XlsxLibrary, name)},
        XLSX_FUNCTIONS(XLSX_ENTRY)
#undef XLSX_ENTRY
    };
    void *handle = dlopen(XLSXWRITER_SONAME, RTLD_NOW | RTLD_LOCAL);
    if (!handle) return fail_to_load(err);
    TRY(arena_defer(arena, unload, handle, err));
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        void *address = dlsym(handle, functions[i].name);
        if (!address) return fail_to_load(err);
        memcpy((char *)out + functions[i].offset, &address, sizeof address);
    }
    return OK;
}
