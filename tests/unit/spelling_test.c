/* Floats and the calendar, against the C library. Other spellings are tested in SQL. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <cmocka.h>

#include "column/calendar.h"
#include "column/spelling.h"
#include "kernel/hash.h"

enum { ROUNDS = 100000 };

static uint64_t random_word(uint64_t round) { return hash_word(hash_word(round, 1), 2); }

static void spell(TypeId id, const void *value, char out[SPELLING_MAX_BYTES]) {
    out[spelling_format(type_of(id), value, out)] = '\0';
}

static double library_parse(TypeId id, const char *text) {
    return id == TYPE_REAL ? strtof(text, NULL) : strtod(text, NULL);
}

static void check_parse(TypeId id, const char *text) {
    double value, expected = library_parse(id, text);
    Error err;
    if (spelling_parse(NULL, type_of(id), text, strlen(text), &value, &err) != OK)
        assert_true(isinf(expected) || expected == 0);
    else if (value != expected)
        fail_msg("%s read as %a, not %a", text, value, expected);
}

static int count_significant(const char *text) {
    int count = 0, zeros = 0;
    for (text += strspn(text, "-0."); *text && *text != 'e'; text++) {
        if (*text == '.') continue;
        count++;
        zeros = *text == '0' ? zeros + 1 : 0;
    }
    return count - zeros;
}

static void check_round_trip(TypeId id, double value) {
    if (!isfinite(value) || value == 0) return;
    char text[SPELLING_MAX_BYTES], shorter[64];
    spell(id, &value, text);
    if (library_parse(id, text) != value) fail_msg("%a written as %s", value, text);
    check_parse(id, text);
    /* A shorter spelling is passed over only at a midpoint, and only large numbers have one. */
    int digits = count_significant(text);
    if (digits == 1 || fabs(value) >= (id == TYPE_REAL ? 0x1p24 : 0x1p53)) return;
    (void)snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
    if (library_parse(id, shorter) == value) fail_msg("%s is shorter than %s", shorter, text);
}

static void floats_are_written_shortest(void **state) {
    (void)state;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t bits = random_word(round);
        double wide;
        float narrow;
        memcpy(&wide, &bits, sizeof wide);
        memcpy(&narrow, &bits, sizeof narrow);
        check_round_trip(TYPE_DOUBLE, wide);
        check_round_trip(TYPE_DOUBLE, (double)(bits >> 40) / 1000);
        check_round_trip(TYPE_REAL, narrow);
    }
    for (int exponent = -1074; exponent < 1024; exponent++) {
        check_round_trip(TYPE_DOUBLE, ldexp(1, exponent));
        check_round_trip(TYPE_REAL, ldexpf(1, exponent));
    }
}

static void floats_are_read_exactly(void **state) {
    (void)state;
    char text[1200];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t bits = random_word(round);
        (void)snprintf(text, sizeof text, "%llue%d", (unsigned long long)(bits >> round % 64),
                       (int)(bits >> 20 & 0xffff) % (round % 2 ? 700 : 60) -
                           (round % 2 ? 360 : 40));
        check_parse(TYPE_DOUBLE, text);
        check_parse(TYPE_REAL, text);
    }
    /* A midpoint goes to the even neighbour, unless a digit far out tips it. */
    for (int tip = 0; tip < 2; tip++) {
        (void)snprintf(text, sizeof text, "9007199254740993.%01000d", tip);
        check_parse(TYPE_DOUBLE, text);
    }
    check_parse(TYPE_DOUBLE, "9007199254740993");
    check_parse(TYPE_REAL, "16777217.000000001");
}

static void integers_match_printf(void **state) {
    (void)state;
    char text[SPELLING_MAX_BYTES], expected[32];
    for (uint64_t round = 0; round < ROUNDS; round++) {
        int64_t value = round ? (int64_t)random_word(round) >> round % 64 : INT64_MIN;
        spell(TYPE_BIGINT, &value, text);
        (void)snprintf(expected, sizeof expected, "%lld", (long long)value);
        assert_string_equal(text, expected);
    }
}

static void calendar_matches_gmtime(void **state) {
    (void)state;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        int32_t days = round < 2 ? (round ? INT32_MAX : INT32_MIN)
                                 : (int32_t)(random_word(round) >> 32) >> round % 20;
        struct tm expected;
        assert_non_null(gmtime_r(&(time_t){(time_t)days * 86400}, &expected));
        CivilDate date = calendar_from_days(days);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_true(date.day <= calendar_month_length(date.year, date.month));
        assert_int_equal(calendar_to_days(date), days);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(floats_are_written_shortest),
        cmocka_unit_test(floats_are_read_exactly),
        cmocka_unit_test(integers_match_printf),
        cmocka_unit_test(calendar_matches_gmtime),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
