#include "column/packed_vector.h"

static Text text_at(const Vector *vector, uint32_t row) {
    return vector_is_null(vector, row) ? (Text){0} : *vector_text(vector, row);
}

Status vector_pack(Buffer *out, Vector vector, Type type, uint32_t count, Error *err) {
    bool is_text = type_storage(type) == STORAGE_TEXT;
    if (!is_text) TRY(buffer_append(out, vector.data, count * type_width(type), err));
    for (uint32_t row = 0; is_text && row < count; row++) {
        Text text = text_at(&vector, row);
        TRY(buffer_append(out, &text, sizeof text, err));
    }
    if (vector.nulls) TRY(buffer_append(out, vector.nulls, count, err));
    for (uint32_t row = 0; is_text && row < count; row++) {
        Text text = text_at(&vector, row);
        if (!text_is_inline(&text)) TRY(buffer_append(out, text.pointer, text.length, err));
    }
    return OK;
}

Vector vector_unpack(char *bytes, Type type, uint32_t count, bool has_nulls) {
    char *rest = bytes + count * type_width(type);
    Vector vector = {bytes, has_nulls ? (uint8_t *)rest : NULL, NULL};
    if (type_storage(type) != STORAGE_TEXT) return vector;
    if (has_nulls) rest += count;
    for (Text *text = (Text *)bytes; text < (Text *)bytes + count; text++) {
        if (text_is_inline(text)) continue;
        text->pointer = rest;
        rest += text->length;
    }
    return vector;
}
