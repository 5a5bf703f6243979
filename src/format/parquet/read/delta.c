#include "format/parquet/read/delta.h"

#include "kernel/varint.h"

bool delta_start(DeltaDecoder *decoder, const uint8_t *bytes, const uint8_t *end) {
    uint64_t block_values, miniblock_count, count, first;
    if (!varint_read(&bytes, end, &block_values) || !varint_read(&bytes, end, &miniblock_count) ||
        !varint_read(&bytes, end, &count) || !varint_read(&bytes, end, &first))
        return false;
    if (block_values == 0 || block_values > INT32_MAX || miniblock_count == 0 ||
        miniblock_count > block_values || block_values % (8 * miniblock_count) != 0)
        return false;
    uint32_t miniblock_values = (uint32_t)(block_values / miniblock_count);
    *decoder = (DeltaDecoder){.next = bytes,
                              .end = end,
                              .miniblock_count = (uint32_t)miniblock_count,
                              .miniblock_values = miniblock_values,
                              .left = count,
                              .first_due = count > 0,
                              .last = (uint64_t)zigzag_decode(first),
                              .position = miniblock_values};
    return true;
}

static bool enter_miniblock(DeltaDecoder *decoder) {
    if (decoder->widths_left == 0) {
        uint64_t min_delta;
        if (!varint_read(&decoder->next, decoder->end, &min_delta) ||
            decoder->miniblock_count > (size_t)(decoder->end - decoder->next))
            return false;
        decoder->min_delta = (uint64_t)zigzag_decode(min_delta);
        decoder->widths = decoder->next;
        decoder->widths_left = decoder->miniblock_count;
        decoder->next += decoder->miniblock_count;
    }
    decoder->width = *decoder->widths++;
    decoder->widths_left--;
    /* The last miniblock should be padded, but need hold only the values that are left. */
    size_t available = (size_t)(decoder->end - decoder->next);
    size_t used_bits = MIN(decoder->left, decoder->miniblock_values) * decoder->width;
    if (decoder->width > 64 || used_bits > 8 * available) return false;
    decoder->packed = decoder->next;
    decoder->position = 0;
    decoder->next += MIN((size_t)decoder->miniblock_values / 8 * decoder->width, available);
    return true;
}

bool delta_read(DeltaDecoder *decoder, const DecodeKernels *kernels, uint32_t count,
                uint64_t *out) {
    if (count > decoder->left) return false;
    if (count && decoder->first_due) {
        *out++ = decoder->last;
        decoder->first_due = false;
        decoder->left--, count--;
    }
    for (uint32_t step; count; count -= step, out += step) {
        if (decoder->position == decoder->miniblock_values && !enter_miniblock(decoder))
            return false;
        step = MIN(count, decoder->miniblock_values - decoder->position);
        kernels->unpack_wide(decoder->packed, (uint64_t)decoder->position * decoder->width,
                             decoder->width, step, out);
        uint64_t last = decoder->last, min_delta = decoder->min_delta;
        for (uint32_t i = 0; i < step; i++) out[i] = last += out[i] + min_delta;
        decoder->last = last;
        decoder->position += step;
        decoder->left -= step;
    }
    return true;
}

const uint8_t *delta_find_end(DeltaDecoder decoder) {
    decoder.left -= decoder.first_due;
    while (decoder.left) {
        if (!enter_miniblock(&decoder)) return NULL;
        decoder.left -= MIN(decoder.left, decoder.miniblock_values);
    }
    return decoder.next;
}
