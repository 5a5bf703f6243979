/* index.h: the entries of an index, and the uniqueness that it enforces.
 *
 * An entry's key is the row's values, spelled so that bytes order as SQL does, then the row id.
 * Values too long for a key are cut and followed by a hash; the rest of them is the entry's value,
 * so equality is still decided exactly. */
#pragma once
#include "store/store.h"

/* Writes the entries of `rows`, which are in row id order and not yet in the index. Fails if the
 * index is unique and a key without a NULL would be there twice. Call it at most once per index
 * and transaction. */
MUST_CHECK Status index_add_rows(Transaction *transaction, const Object *table, const Object *index,
                                 Entries rows, Error *err);
