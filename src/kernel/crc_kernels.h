/* crc_kernels.h: gzip's CRC-32, several times faster than zlib's where the processor multiplies
 * without carries. */
#pragma once
#include "kernel/isa.h"

typedef struct {
    uint32_t (*checksum)(const uint8_t *bytes, size_t length);
} CrcKernels;

DECLARE_KERNELS(CrcKernels, crc_kernels)
