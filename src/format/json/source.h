/* source.h: open JSON files, as their scans see them. A morsel is a piece. */
#pragma once
#include "column/source.h"
#include "format/json/rows.h"

typedef struct {
    ByteKey key;
    CsvReading reading;
    unsigned kinds;
} JsonColumn;

typedef struct {
    Source source;
    InputFiles files;
    JsonPieces pieces;
    JsonColumn *columns;
} JsonSource;

MUST_CHECK Status json_open_scan(Source *source, Query *query, Arena *arena,
                                 const ScanRequest *request, Scan **out, Error *err);
int json_morsel_file(const Scan *scan, size_t morsel);
