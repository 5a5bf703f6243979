/* page.h: the parts of `tenon ui` that draw a diagnosis, which the build turns into C.
 *
 * The script shows the JSON that it finds in the element with the id "diagnosis". */
#pragma once

extern const char DIAGNOSIS_PAGE_STYLE[], DIAGNOSIS_PAGE_SCRIPT[];
