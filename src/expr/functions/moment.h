/* moment.h: dates and timestamps taken apart, for the functions on them. */
#pragma once
#include "column/calendar.h"
#include "expr/function.h"

#define MICROS_PER_MINUTE (60 * MICROS_PER_SECOND)
#define MICROS_PER_HOUR (3600 * MICROS_PER_SECOND)

enum { MONTHS_PER_YEAR = 12, DAYS_PER_WEEK = 7, DAYS_PER_MONTH = 30, JULIAN_DAY_OF_1970 = 2440588 };

typedef struct {
    int32_t days;   /* since 1970 */
    int64_t micros; /* since midnight */
} Moment;

/* Of a date, a timestamp or a time. */
static ALWAYS_INLINE Moment arg_moment(const Call *call, int arg) {
    if (arg_type(call, arg).id == TYPE_DATE) return (Moment){arg_int32(call, arg), 0};
    int64_t micros = arg_int64(call, arg);
    if (arg_type(call, arg).id == TYPE_TIME) return (Moment){0, micros};
    return (Moment){(int32_t)floor_divide(micros, MICROS_PER_DAY),
                    floor_modulo(micros, MICROS_PER_DAY)};
}

/* `micros` may be any number; fails if the sum is out of range. */
static inline Status give_timestamp(Call *call, int64_t days, Int128 micros) {
    return give_held(call, (Int128)days * MICROS_PER_DAY + micros);
}

/* Monday is 0. */
static inline int days_since_monday(int64_t days) {
    return (int)floor_modulo(days + 3, DAYS_PER_WEEK);
}

static inline int64_t first_day_of_year(int32_t year) {
    return calendar_to_days((CivilDate){year, 1, 1});
}

static inline int day_of_year(int32_t days) {
    return (int)(days - first_day_of_year(calendar_from_days(days).year)) + 1;
}

/* An ISO 8601 week belongs to the year of its Thursday. */
static inline int32_t thursday_of(int32_t days) {
    return (int32_t)((int64_t)days - days_since_monday(days) + 3);
}
static inline int iso_week(int32_t days) {
    return (day_of_year(thursday_of(days)) + 6) / DAYS_PER_WEEK;
}
static inline int32_t iso_year(int32_t days) { return calendar_from_days(thursday_of(days)).year; }

/* Counts from 1 in spans of `years`, and from -1 before Christ: years, centuries, millennia. */
static inline int32_t count_in_era(int32_t year, int32_t years) {
    return year > 0 ? (year + years - 1) / years : -((years - year) / years);
}

/* The days since 1970 of a date whose year may be 0 or less. Fails unless there is such a day. */
MUST_CHECK Status check_date(Call *call, int64_t year, int64_t month, int64_t day, int64_t *days);
