#include "exec/sort/sorted_source.h"

enum { MORSEL_BATCHES = 16 };

static size_t morsel_rows(const SortedSource *source) {
    return (size_t)MORSEL_BATCHES * source->batch_rows;
}

static Status seek(Reader *base, size_t morsel, Error *err) {
    (void)err;
    SortedReader *reader = (SortedReader *)base;
    const SortedSource *source = (const SortedSource *)reader->base.source;
    reader->first = (uint32_t)(morsel * morsel_rows(source));
    reader->count = 0;
    reader->end =
        (uint32_t)MIN(reader->first + morsel_rows(source), sorter_rows(source->sorter)->count);
    return OK;
}

static Status advance(Reader *base, uint32_t *row_count, Error *err) {
    (void)err;
    SortedReader *reader = (SortedReader *)base;
    const SortedSource *source = (const SortedSource *)reader->base.source;
    reader->first += reader->count;
    *row_count = reader->count = MIN(reader->end - reader->first, source->batch_rows);
    return OK;
}

static Status read_column(Reader *base, int column, const uint32_t *rows, uint32_t count,
                          Vector *out, Error *err) {
    SortedReader *reader = (SortedReader *)base;
    const SortedSource *source = (const SortedSource *)reader->base.source;
    const SortedRows *sorted = sorter_rows(source->sorter);
    const VectorSpace *space = &reader->base.spaces[column];
    int output = breaker_reader_output(&reader->base, column);
    if (source->positions[output] >= 0) {
        *out =
            sorted_rows_load(sorted, source->positions[output], reader->first, rows, count, space);
        return OK;
    }
    if (!rows) return source->ops->compute(reader, output, space, out, err);
    if (!reader->whole.data)
        TRY(vector_space_create(reader->base.arena, type_of(TYPE_TEXT), &reader->whole, err));
    reader->whole.width = space->width;
    TRY(source->ops->compute(reader, output, &reader->whole, out, err));
    *out = vector_gather(sorted->isa, *out, rows, count, space);
    return OK;
}

static Status write_input(Sink *sink, int worker_id, size_t morsel, const Batch *batch,
                          Error *err) {
    SortedSource *source = OWNER_OF(sink, SortedSource, sink);
    return sorter_write(source->sorter, worker_id, morsel, batch, NULL, batch->count, err);
}

Status sorted_source_init(SortedSource *source, const BreakerSpec *spec, const SortedOps *ops,
                          const SorterOptions *options, Error *err) {
    static const ReaderOps reader_ops = {.seek = seek, .advance = advance, .read = read_column};
    TRY(breaker_source_init(&source->base, spec, ops->name, &reader_ops, ops->reader_bytes, err));
    source->sink_ops = (SinkOps){.write = write_input, .finish = ops->finish};
    source->sink.ops = &source->sink_ops;
    source->ops = ops;
    source->profile = spec->profile;
    source->batch_rows = spec->query->batch_rows;
    TRY(sorter_create(spec->query, spec->arena, options, &source->sorter, err));

    const ColumnIds *output = &spec->node->output;
    TRY(ALLOC(spec->arena, source->positions, output->count, err));
    for (int i = 0; i < output->count; i++)
        source->positions[i] = schema_find(&sorter_rows(source->sorter)->schema, output->items[i]);
    return OK;
}

Status sorted_source_finish(SortedSource *source, Error *err) {
    TRY(sorter_finish(source->sorter, &source->profile->memory_bytes, err));
    size_t count = sorter_rows(source->sorter)->count;
    source->base.morsel_count = (count + morsel_rows(source) - 1) / morsel_rows(source);
    source->base.base.row_count = (double)count;
    source->base.base.row_count_exact = true;
    return OK;
}
