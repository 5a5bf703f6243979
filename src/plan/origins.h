/* origins.h: which of a plan's columns are only carried from a file, and so keep its form. */
#pragma once
#include "plan/plan.h"

/* Fills in the origin of each result column. */
void plan_trace_origins(Plan *plan);
