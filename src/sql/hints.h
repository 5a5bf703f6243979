/* hints.h: the text of a hint comment as a list of `NAME(arguments)`. What they mean is the
 * planner's business. No text is an error: what cannot be read becomes a malformed hint. */
#pragma once
#include "base/arena.h"

typedef struct AstHintArgument AstHintArgument;
typedef LIST(AstHintArgument) AstHintArguments;

/* `name`, `name@block`, `@block`, a number, or a list in parentheses. */
struct AstHintArgument {
    const char *name, *block; /* either may be NULL; both are for a list */
    AstHintArguments members;
};

typedef struct {
    const char *text; /* as written, on one line */
    const char *name; /* NULL if it is malformed; it then runs to the end of the comment */
    AstHintArguments arguments;
} AstHint;
typedef LIST(AstHint) AstHints;

MUST_CHECK Status parse_hints(Arena *arena, const char *text, AstHints *out, Error *err);
