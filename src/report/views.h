/* views.h: the history in SQL: Oracle's v$ views of plans and work areas, user_tab_col_statistics,
 * and DBMS_XPLAN.DISPLAY_CURSOR. */
#pragma once
#include "catalog/catalog.h"
#include "report/history.h"

/* One connection's way to the history. */
typedef struct {
    History *history;
    Catalog *catalog;
    OwnerId owner;
    /* Each holds a reference, or is NULL: its last statement that ran a plan, and the last whose
     * plan had exchanges. */
    Report *previous, *previous_parallel;
} SessionHistory;

/* `session` must outlive the catalog. */
MUST_CHECK Status add_report_views(Catalog *catalog, SessionHistory *session, Error *err);

/* display_cursor.c */
extern const SystemView DISPLAY_CURSOR;
/* statistics_view.c */
extern const SystemView COLUMN_STATISTICS_VIEW;
