#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    FileOptions options = {.format = FORMAT_ARROW};
    fuzz_file(data, size, options);
    return 0;
}
