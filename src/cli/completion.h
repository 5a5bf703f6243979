/* completion.h: what Tab does in the shell. */
#pragma once
#include <histedit.h>

#include "tenon.h"

/* Completes the word before the cursor: a keyword, a table or column name or, in single quotes, a
 * path. Lists the choices when it can add nothing. Returns one of libedit's CC_ codes. */
unsigned char completion_apply(EditLine *editor, tenon_connection *connection);
