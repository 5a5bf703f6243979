/* source.h: an open CSV file, as its scans see it. */
#pragma once
#include <pthread.h>

#include "format/csv/borders.h"
#include "format/csv/verdict.h"

typedef struct {
    CsvVerdict verdict; /* from the first rows, until `is_final` */
    bool is_final;
    bool began_local;      /* the first rows showed a local spelling */
    bool began_with_words; /* they held words such as `NA` */
} CsvColumn;

typedef struct {
    Source source;
    CsvOptions options;
    CsvDialect dialect;
    CsvHabits habits;
    CsvBorders *borders;
    CsvColumn *columns;
    pthread_mutex_t columns_lock; /* for readers, which may make a column final in mid-scan */
} CsvSource;

/* A chunk, and a decoder for it. */
MUST_CHECK Status csv_source_create_decoder(const CsvSource *csv, Query *query, Arena *arena,
                                            CsvChunk **chunk, CsvDecoder **decoder, Error *err);

/* Gives the `wanted` columns their final verdicts, in one pass over the file. Only the statement's
 * calling thread may ask for workers. */
typedef enum { SURVEY_IN_PARALLEL, SURVEY_ON_THIS_THREAD } SurveyMode;
MUST_CHECK Status csv_source_survey(CsvSource *csv, Query *query, const bool *wanted,
                                    SurveyMode mode, Error *err);

/* Surveys the first rows of every column, which gives the habits, the first verdicts and an
 * estimate of the row count. */
MUST_CHECK Status csv_source_survey_first_rows(CsvSource *csv, Query *query, Arena *scratch,
                                               Error *err);

MUST_CHECK Status csv_open_scan(Source *source, Query *query, Arena *arena,
                                const ScanRequest *request, Scan **out, Error *err);
