#include "web/server.h"

#include <stdarg.h>
#include <stdlib.h>

tenon_status server_fail(tenon_error *error, const char *format, ...) {
    *error = (tenon_error){.state = "58000", .position = -1};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    return TENON_FAILED;
}

tenon_status reply_put(json_t *reply, const char *key, json_t *value, tenon_error *error) {
    int status = key ? json_object_set_new(reply, key, value) : json_array_append_new(reply, value);
    return status == 0 ? TENON_OK : server_fail(error, "out of memory");
}

json_t *reply_text(const char *text, size_t length) {
    json_t *string = json_stringn(text, length);
    char *plain = string ? NULL : malloc(length + 1);
    if (!plain) return string;
    for (size_t i = 0; i < length; i++) plain[i] = (char)(text[i] & 0x80 ? '?' : text[i]);
    string = json_stringn(plain, length);
    free(plain);
    return string;
}
