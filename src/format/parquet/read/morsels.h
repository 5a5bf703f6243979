/* morsels.h: cuts a file's row groups into a scan's morsels.
 *
 * A whole row group is the cheapest morsel, since one worker then decodes each dictionary once. So
 * groups are cut only where that keeps workers busy: ever finer towards the end of the scan. */
#pragma once
#include "column/source.h"
#include "format/parquet/read/file.h"

typedef struct {
    int group;
    int64_t first_row, end_row; /* within the group */
} Morsel;

typedef LIST(Morsel) Morsels;

MUST_CHECK Status morsels_plan(Arena *arena, const ParquetFile *file, const ScanRequest *request,
                               int worker_count, Morsels *out, Error *err);
