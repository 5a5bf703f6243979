#include "cli/display.h"

#include <string.h>
#include <sys/ioctl.h>
#include <utf8proc.h>

/* How one character is shown. */
typedef struct {
    size_t bytes; /* of the input */
    int width;
    char code[12]; /* empty if the character is shown as it is */
} Glyph;

static bool is_harmful(utf8proc_int32_t code) {
    utf8proc_category_t category = utf8proc_category(code);
    bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return reorders || category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_ZL ||
           category == UTF8PROC_CATEGORY_ZP;
}

static Glyph next_glyph(const char *text, size_t length) {
    static const char controls[] = "\n\r\t", letters[] = "nrt";
    utf8proc_int32_t code;
    utf8proc_ssize_t bytes =
        utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &code);
    Glyph glyph = {.bytes = bytes > 0 ? (size_t)bytes : 1};
    const char *control = memchr(controls, *text, sizeof controls - 1);
    if (bytes > 0 && !is_harmful(code))
        glyph.width = utf8proc_charwidth(code);
    else if (control)
        glyph.width = snprintf(glyph.code, sizeof glyph.code, "\\%c", letters[control - controls]);
    else if (bytes > 1)
        glyph.width = snprintf(glyph.code, sizeof glyph.code, "\\u%04x", code);
    else
        glyph.width = snprintf(glyph.code, sizeof glyph.code, "\\x%02x", (unsigned char)*text);
    return glyph;
}

int display_width(const char *text, size_t length, int limit) {
    int width = 0;
    for (size_t at = 0; at < length && width <= limit;) {
        Glyph glyph = next_glyph(text + at, length - at);
        width += glyph.width;
        at += glyph.bytes;
    }
    return width;
}

int display_print(FILE *out, const char *text, size_t length, int limit) {
    bool cut = display_width(text, length, limit) > limit;
    int width = 0;
    for (size_t at = 0; at < length;) {
        Glyph glyph = next_glyph(text + at, length - at);
        if (width + glyph.width > limit - cut) break;
        if (glyph.code[0])
            fputs(glyph.code, out);
        else
            fwrite(text + at, 1, glyph.bytes, out);
        width += glyph.width;
        at += glyph.bytes;
    }
    if (cut) fputs("…", out);
    return width + cut;
}

int display_columns(int descriptor) {
    struct winsize size;
    if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return ANY_WIDTH;
    return size.ws_col ? size.ws_col : 80;
}
