/* snappy.c: races tenon's Snappy decoders against the library's, on one core.
 *
 *     snappy_bench FILE.parquet COLUMN...
 *
 * It decompresses the pages of a column's first row group from memory, and
 * prints GB/s of output, the best of seven. */
#include "format/parquet/metadata.h"
#include "kernel/snappy_kernels.h"
#include "kernel/unaligned.h"

#include <err.h>
#include <snappy-c.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROUNDS = 7, LIBRARY = -1, TAIL_BYTES = 4 + MAGIC_BYTES, MAX_PAGE_BYTES = 256 << 20 };

static Bytes read_part(Arena *arena, FILE *file, long offset, int whence, size_t length) {
    char *bytes = arena_bytes(arena, length);
    if (!bytes || fseek(file, offset, whence) != 0 || fread(bytes, 1, length, file) != length)
        errx(1, "cannot read the file");
    return (Bytes){(const uint8_t *)bytes, length};
}

static const Chunk *find_chunk(const Footer *footer, const char *column) {
    for (int i = 0; i < footer->leaf_count && footer->groups.count; i++) {
        Bytes name = footer->leaves[i]->name;
        const Chunk *chunk = &footer->groups.items[0].chunks[i];
        if (name.length == strlen(column) && memcmp(name.data, column, name.length) == 0 &&
            chunk->codec == CODEC_SNAPPY)
            return chunk;
    }
    errx(1, "no column %s is compressed with Snappy", column);
}

/* `decoder` is an Isa or LIBRARY. Returns the bytes of output. */
static size_t decompress_pages(Bytes pages, int decoder, uint8_t *out) {
    size_t total = 0;
    for (const uint8_t *at = pages.data, *end = at + pages.length; at < end;) {
        PageHeader page;
        size_t header_bytes = page_header_parse((Bytes){at, (size_t)(end - at)}, &page);
        at += header_bytes;
        if (!header_bytes || page.stored_bytes > end - at || page.plain_bytes > MAX_PAGE_BYTES)
            errx(1, "a page is damaged or too large");
        int32_t levels = page.repetition_bytes + page.level_bytes;
        size_t stored = (size_t)(page.stored_bytes - levels),
               plain = (size_t)(page.plain_bytes - levels);
        at += levels;
        if (page.uncompressed) {
            at += stored;
            continue;
        }
        bool sound =
            decoder == LIBRARY
                ? snappy_uncompress((const char *)at, stored, (char *)out, &plain) == SNAPPY_OK
                : snappy_kernels((Isa)decoder)->decompress(at, stored, out, plain);
        if (!sound) errx(1, "a page cannot be decompressed");
        at += stored;
        total += plain;
    }
    return total;
}

static double best_speed(Bytes pages, int decoder, uint8_t *out) {
    double best = 0;
    for (int round = 0; round < ROUNDS; round++) {
        uint64_t start = clock_ns();
        double bytes = (double)decompress_pages(pages, decoder, out);
        double speed = bytes / (double)(clock_ns() - start);
        best = MAX(best, speed);
    }
    return best;
}

int main(int argc, char **argv) {
    if (argc < 3) errx(2, "usage: snappy_bench FILE.parquet COLUMN...");
    FILE *file = fopen(argv[1], "rb");
    if (!file) err(1, "%s", argv[1]);
    Error error;
    Memory *memory;
    Arena *arena;
    if (memory_create(0, &memory, &error) != OK || arena_create(memory, &arena, &error) != OK)
        errx(1, "%s", error.message);
    uint32_t length = load_u32(read_part(arena, file, -TAIL_BYTES, SEEK_END, 4).data);
    Bytes bytes = read_part(arena, file, -TAIL_BYTES - (long)length, SEEK_END, length);
    Footer footer;
    if (footer_parse(arena, bytes, &footer, &error) != OK) errx(1, "%s", error.message);
    uint8_t *out = arena_lines(arena, MAX_PAGE_BYTES + BUFFER_SLACK_BYTES);
    if (!out) errx(1, "out of memory");

    printf("%-20s  library baseline     AVX2  AVX-512\n", "");
    for (int i = 2; i < argc; i++) {
        const Chunk *chunk = find_chunk(&footer, argv[i]);
        Bytes pages =
            read_part(arena, file, chunk_offset(chunk), SEEK_SET, (size_t)chunk->stored_bytes);
        printf("%-20s", argv[i]);
        for (int decoder = LIBRARY; decoder <= (int)isa_detect(); decoder++)
            printf("%9.1f", best_speed(pages, decoder, out));
        printf("\n");
    }
    arena_destroy(arena);
    memory_destroy(memory);
    return fclose(file) != 0;
}
