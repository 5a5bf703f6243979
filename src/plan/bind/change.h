/* change.h: INSERT, UPDATE and DELETE, as the queries that find what they write.
 *
 * That of INSERT is its rows. That of UPDATE gives each locked row's id, a value for each
 * assignment, and then RETURNING's list; that of DELETE, the id and the list. */
#pragma once
#include "plan/bind/binder.h"

MUST_CHECK Status bind_change(Environment environment, const AstQuery *ast, BoundQuery *out,
                              Error *err);
