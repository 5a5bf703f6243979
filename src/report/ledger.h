/* ledger.h: where the rows of each join went. Every line ends with a line feed. */
#pragma once
#include "report/report.h"
#include "report/writer.h"

/* Such as "N:1", with the side written first on the left, and `?` for what is not known. NULL for
 * a join that gives no pairs. */
const char *ledger_relationship(const JoinReport *join);
const char *join_kind_name(JoinKind kind);

/* A few lines for each join that ran. */
void write_ledger(Writer *writer, const Report *report);
/* A line for each join that multiplied the rows of both its sides. */
void write_ledger_warnings(Writer *writer, const Report *report);
/* `(EWR, 1, 2) 350 x 24 = 8,400` */
void write_hot_key(Writer *writer, const JoinReport *join, const HotKey *key);
