/* code_cache.h: group numbers straight from dictionary codes, for one thread.
 *
 * When every text key comes as codes and the other keys have small ranges, a row's codes together
 * are the number of a cell, which remembers the group that the row was found to belong to. Text is
 * then hashed once per combination instead of once per row. Cells are forgotten when a dictionary
 * changes, so many of them are used only once the dictionaries have lasted long enough to pay. */
#pragma once
#include "exec/rows/key_coder.h"

typedef struct CodeCache CodeCache;

/* Gives NULL if such keys can never be cached. */
MUST_CHECK Status code_cache_create(const Query *query, Arena *arena, const Schema *keys,
                                    CodeCache **out, Error *err);

/* What the cache knows of a batch. */
typedef struct {
    bool applies;         /* if not, it knows nothing and must not be told anything */
    const uint32_t *rows; /* those whose group it does not know */
    uint32_t count;
} CodeMisses;

/* Fills `groups`, but for the misses. */
MUST_CHECK Status code_cache_look_up(CodeCache *cache, const Vector *keys, uint32_t count,
                                     uint32_t *groups, CodeMisses *out, Error *err);
/* Learns the groups of the last lookup's misses, one each, and puts them into `groups` too. */
void code_cache_learn(CodeCache *cache, const CodeMisses *misses, const uint32_t *found,
                      uint32_t *groups);
/* For when the groups are numbered anew. */
void code_cache_forget(CodeCache *cache);
