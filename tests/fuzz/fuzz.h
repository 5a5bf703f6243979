/* fuzz.h: what the libFuzzer targets share. */
#pragma once
#include "catalog/file_format.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Opens the bytes as a file, settles and describes it, and spells every value of every column that
 * can be read. Any error is fine. The size picks the batch size and the instruction set. */
void fuzz_file(const uint8_t *data, size_t size, FileOptions options);
