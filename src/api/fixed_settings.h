/* fixed_settings.h: PostgreSQL's settings that its drivers read or set, and that have one value
 * here. Setting one to what means the same succeeds, and changes nothing. */
#pragma once
#include "base/error.h"

typedef struct {
    const char *name, *value;
    const char *synonyms; /* other values that are accepted, each between bars; may be NULL */
} FixedSetting;

/* NULL once `index` is past the last. */
const FixedSetting *fixed_setting_at(size_t index);
/* NULL if there is none. */
const FixedSetting *fixed_setting_find(const char *name);
MUST_CHECK Status fixed_setting_check(const FixedSetting *setting, const char *value, Error *err);
