#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FileOptions options = {.format = FORMAT_JSON};
    options.csv.chunk_bytes = (CsvCount){.is_given = true, .count = 1 + (int)(size % 251)};
    fuzz_file(data, size, options);
    return 0;
}
