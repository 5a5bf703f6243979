/* select_list.h: the items of a SELECT: stars, names, and references to them from other clauses. */
#pragma once
#include "plan/bind/scope.h"

/* Fills in the block's items, without binding them. */
MUST_CHECK Status list_items(const Scope *scope, const AstSelect *select, Error *err);

MUST_CHECK Status bind_item(Context context, Item *item, Error *err);

/* The item that `ast` stands for by its position or its bare name, or that it repeats if it has a
 * subquery; else NULL. */
MUST_CHECK Status find_item(Block *block, const AstExpr *ast, Item **out, Error *err);
