#include <stdlib.h>

#include "fuzz.h"
#include "sql/parser.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static Memory *memory;
    const char *text = (const char *)data;
    Arena *arena;
    Error err;
    if (!memory && memory_create(0, &memory, &err) != OK) abort();
    if (arena_create(memory, &arena, &err) != OK) abort();
    (void)sql_is_complete(text, size);
    size_t offset = 0;
    AstStatement *statement;
    Status status;
    do status = parse_statement(arena, text, size, &offset, &statement, &err);
    while (status == OK && statement);
    if (status != OK && err.position > (int)size) abort();
    arena_destroy(arena);
    return 0;
}
