#include "format/csv/decoder.h"

#include <math.h>

#include "column/numeric.h"
#include "column/spelling/floating.h"
#include "format/csv/cell.h"

Status csv_decoder_create(Isa isa, Arena *arena, const CsvFieldOrigin *origin,
                          const char *null_text, CsvDecoder **out, Error *err) {
    CsvDecoder *decoder;
    TRY(ALLOC(arena, decoder, 1, err));
    decoder->isa = isa;
    decoder->origin = origin;
    decoder->kernels = csv_field_kernels(isa);
    decoder->null_text = null_text;
    TRY(arena_create_child(arena, &decoder->copies, err));
    TRY(ALLOC_BATCH(arena, decoder->numbers.digits, err));
    TRY(ALLOC_BATCH(arena, decoder->numbers.scales, err));
    TRY(ALLOC_BATCH(arena, decoder->numbers.nulls, err));
    TRY(ALLOC_BATCH(arena, decoder->numbers.others, err));
    TRY(ALLOC_BATCH(arena, decoder->other_rows, err));
    TRY(ALLOC_BATCH(arena, decoder->texts, err));
    TRY(ALLOC_BATCH(arena, decoder->text_nulls, err));
    *out = decoder;
    return OK;
}

static bool is_null_text(const CsvDecoder *decoder, Cursor text) {
    size_t length = cursor_length(text);
    return length == 0 || (decoder->null_text && strlen(decoder->null_text) == length &&
                           memcmp(decoder->null_text, text.at, length) == 0);
}

/* Everything that the kernel leaves out: spaces, doubled quotes, and a word for NULL. */
static Status decode_text(CsvDecoder *decoder, Cursor field, char quote, Text *out,
                          uint8_t *is_null, Error *err) {
    bool is_quoted;
    Cursor text = csv_unwrap(field, quote, decoder->origin->trims, &is_quoted);
    size_t length = cursor_length(text);
    *is_null = !is_quoted && is_null_text(decoder, text);
    if (is_quoted && memchr(text.at, quote, length)) {
        char *copy = arena_bytes(decoder->copies, length);
        TRY(ARENA_CHECK(decoder->copies, copy, err));
        length = csv_undouble(text, quote, copy);
        text.at = copy;
    }
    *out = text_view_padded(text.at, (uint32_t)length);
    return OK;
}

Status csv_decode_texts(CsvDecoder *decoder, const CsvFields *fields, const VectorSpace *space,
                        Vector *out, Error *err) {
    const CsvFieldOrigin *origin = decoder->origin;
    Text *texts = space->data;
    bool all_need_care = origin->has_padded_quotes || origin->trims || decoder->null_text;
    bool has_nulls = !all_need_care && decoder->kernels->texts(fields, texts, space->nulls) > 0;
    if (all_need_care || origin->has_doubled_quotes) {
        for (uint32_t i = 0; i < fields->count; i++) {
            Cursor field = csv_field(fields, i);
            if (!all_need_care && *field.at != fields->quote) continue;
            TRY(decode_text(decoder, field, fields->quote, &texts[i], &space->nulls[i], err));
            has_nulls |= space->nulls[i];
        }
    }
    *out = (Vector){.data = texts, .nulls = has_nulls ? space->nulls : NULL};
    return OK;
}

Status csv_decode_scratch_texts(CsvDecoder *decoder, const CsvFields *fields, Error *err) {
    VectorSpace space = {decoder->texts, decoder->text_nulls, sizeof(Text)};
    Vector unused;
    return csv_decode_texts(decoder, fields, &space, &unused, err);
}

/* A word for NULL such as `-999` would pass for a number. */
static bool null_text_is_numeric(const CsvDecoder *decoder) {
    return decoder->null_text && strpbrk(decoder->null_text, "0123456789");
}

static void leave_all_to_others(uint32_t count, CsvNumbers *numbers) {
    memset(numbers->digits, 0, count * sizeof *numbers->digits);
    memset(numbers->nulls, 1, count);
    if (numbers->scales) memset(numbers->scales, 0, count);
    for (uint32_t i = 0; i < count; i++) numbers->others[i] = i;
    numbers->other_count = count;
    numbers->null_count = 0;
}

static CsvFields list_others(CsvDecoder *decoder, const CsvFields *fields,
                             const CsvNumbers *numbers) {
    CsvFields others = *fields;
    for (uint32_t i = 0; i < numbers->other_count; i++)
        decoder->other_rows[i] = fields->rows[numbers->others[i]];
    others.rows = decoder->other_rows;
    others.count = numbers->other_count;
    return others;
}

CsvFields csv_decode_plain_numbers(CsvDecoder *decoder, const CsvFields *fields,
                                   CsvNumbers *numbers) {
    if (null_text_is_numeric(decoder))
        leave_all_to_others(fields->count, numbers);
    else
        decoder->kernels->numbers(fields, numbers);
    return list_others(decoder, fields, numbers);
}

CsvFields csv_decode_plain_dates(CsvDecoder *decoder, const CsvFields *fields, CsvNumbers *dates) {
    const bool may_read = !null_text_is_numeric(decoder);
    uint32_t null_count = 0, other_count = 0;
    for (uint32_t i = 0; i < fields->count; i++) {
        Cursor field = csv_field(fields, i);
        bool is_quoted = *field.at == fields->quote;
        Cursor text = {field.at + is_quoted, field.end - is_quoted};
        int32_t days, seconds;
        bool is_plain = may_read && datetime_read_plain(text, &days, &seconds);
        dates->digits[i] = is_plain ? days * CSV_SECONDS_PER_DAY + seconds : 0;
        dates->scales[i] = is_plain && cursor_length(text) > PLAIN_DATE_BYTES;
        dates->nulls[i] = !is_plain;
        if (LIKELY(is_plain)) continue;
        dates->others[other_count] = i;
        other_count += !cursor_done(&field);
        null_count += cursor_done(&field);
    }
    dates->null_count = null_count;
    dates->other_count = other_count;
    return list_others(decoder, fields, dates);
}

static bool read_number(Cursor text, const CsvReading *reading, void *out) {
    CellNumber number;
    Type type = reading->type;
    if (!cell_read_number(text, reading->decimal_mark, &number)) return false;
    if (type.id == TYPE_DOUBLE)
        return floating_parse(number.standard, FLOAT_DOUBLE, out) == PARSE_OK;
    Int128 held;
    if (number.is_named || cursor_length(number.parts.fraction) > type.scale ||
        !decimal_to_scaled(&number.parts, type.precision ? type.precision : NUMERIC_MAX_DIGITS,
                           type.scale, &held))
        return false;
    bool is_wide = type.precision > NUMERIC_INT64_DIGITS;
    memcpy(out, &held, is_wide ? sizeof held : sizeof(int64_t));
    return is_wide || held == (int64_t)held;
}

bool csv_read_value(Cursor text, const CsvReading *reading, void *out) {
    if (type_is_number(reading->type)) return read_number(text, reading, out);
    if (reading->type.id == TYPE_BOOLEAN) return cell_read_boolean(text, out);
    DatetimeText parts;
    return datetime_scan(text, reading->date_order, &parts) == PARSE_OK &&
           datetime_store(&parts, reading->type, out) == PARSE_OK;
}

/* Field i goes to row `places[i]`, or to row i if `places` is NULL. */
static Status decode_each(CsvDecoder *decoder, const CsvFields *fields, const uint32_t *places,
                          const CsvReading *reading, const VectorSpace *space, bool *has_nulls,
                          Error *err) {
    TRY(csv_decode_scratch_texts(decoder, fields, err));
    for (uint32_t i = 0; i < fields->count; i++) {
        uint32_t row = places ? places[i] : i;
        Cursor text = csv_cell(&decoder->texts[i]);
        bool is_null = decoder->text_nulls[i] || cell_is_missing(text);
        space->nulls[row] = is_null;
        *has_nulls |= is_null;
        if (!is_null && !csv_read_value(text, reading, (char *)space->data + row * space->width))
            return input_file_fail_changed(decoder->origin->file, err);
    }
    return OK;
}

/* False if a value has more digits than the type. */
static bool rescale(const CsvNumbers *numbers, uint32_t count, Type type, void *out) {
    const Int128 bound = numeric_power(type.precision);
    for (uint32_t i = 0; i < count; i++) {
        int shift = type.scale - numbers->scales[i];
        Int128 held = numbers->digits[i];
        if (shift < 0 || (shift > 0 && __builtin_mul_overflow(held, numeric_power(shift), &held)) ||
            held >= bound || held <= -bound)
            return false;
        if (type.precision <= NUMERIC_INT64_DIGITS)
            ((int64_t *)out)[i] = (int64_t)held;
        else
            ((Int128 *)out)[i] = held;
    }
    return true;
}

static void convert_to_doubles(const CsvNumbers *numbers, uint32_t count, double *out) {
    for (uint32_t i = 0; i < count; i++) {
        int64_t digits = numbers->digits[i];
        uint64_t magnitude = digits < 0 ? -(uint64_t)digits : (uint64_t)digits;
        if (floating_from_decimal(magnitude, -numbers->scales[i], &out[i]))
            out[i] = copysign(out[i], (double)digits);
        else
            out[i] = numeric_to_double(digits, numbers->scales[i]);
    }
}

static Status decode_numbers(CsvDecoder *decoder, const CsvFields *fields,
                             const CsvReading *reading, const VectorSpace *space, bool *has_nulls,
                             Error *err) {
    Type type = reading->type;
    CsvNumbers numbers = decoder->numbers;
    numbers.nulls = space->nulls;
    if (type.id == TYPE_BIGINT) numbers.digits = space->data;
    /* Beside a decimal comma, a point divides thousands. */
    if (type.id == TYPE_BIGINT || reading->decimal_mark != '.') {
        memset(numbers.scales, 0, fields->count);
        numbers.scales = NULL;
    }
    CsvFields others = csv_decode_plain_numbers(decoder, fields, &numbers);
    *has_nulls = numbers.null_count > 0;
    if (type.id == TYPE_DOUBLE) convert_to_doubles(&decoder->numbers, fields->count, space->data);
    if (type.id == TYPE_NUMERIC && !rescale(&decoder->numbers, fields->count, type, space->data))
        return input_file_fail_changed(decoder->origin->file, err);
    return decode_each(decoder, &others, numbers.others, reading, space, has_nulls, err);
}

static Status decode_dates(CsvDecoder *decoder, const CsvFields *fields, const CsvReading *reading,
                           const VectorSpace *space, bool *has_nulls, Error *err) {
    CsvNumbers dates = decoder->numbers;
    dates.nulls = space->nulls;
    CsvFields others = csv_decode_plain_dates(decoder, fields, &dates);
    *has_nulls = dates.null_count > 0;
    const int64_t units = units_per_second(reading->type.unit);
    for (uint32_t i = 0; i < fields->count; i++) {
        if (reading->type.id == TYPE_DATE)
            ((int32_t *)space->data)[i] = (int32_t)(dates.digits[i] / CSV_SECONDS_PER_DAY);
        else if (__builtin_mul_overflow(dates.digits[i], units, (int64_t *)space->data + i))
            return input_file_fail_changed(decoder->origin->file, err);
    }
    return decode_each(decoder, &others, dates.others, reading, space, has_nulls, err);
}

Status csv_decode_values(CsvDecoder *decoder, const CsvFields *fields, const CsvReading *reading,
                         const VectorSpace *space, Vector *out, Error *err) {
    bool has_nulls = false;
    if (type_is_number(reading->type))
        TRY(decode_numbers(decoder, fields, reading, space, &has_nulls, err));
    else if (reading->type.id == TYPE_DATE || reading->type.id == TYPE_TIMESTAMP)
        TRY(decode_dates(decoder, fields, reading, space, &has_nulls, err));
    else
        TRY(decode_each(decoder, fields, NULL, reading, space, &has_nulls, err));
    *out = (Vector){.data = space->data, .nulls = has_nulls ? space->nulls : NULL};
    return OK;
}
