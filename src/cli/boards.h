/* boards.h: the commands that make or read a path of boards, and run it. */
#pragma once
#include "cli/options.h"

extern const Subcommand JOIN_COMMAND, UNION_COMMAND, DIFF_COMMAND, RUN_COMMAND;
