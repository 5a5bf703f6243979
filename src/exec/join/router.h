/* router.h: decides the partition of each row of a partitioned join, alike for both sides. */
#pragma once
#include "exec/join/join_index.h"
#include "exec/join/key_input.h"
#include "exec/rows/spool.h"

enum { MAX_HOT_KEYS = 8 };

/* The partitions are the hashed ones, then one per hot key, then one for the build rows that can
 * have no partner. Without a key that every branch has, there is one hashed partition. */
typedef struct {
    const Branch *branch; /* the only one, or the keys that all have in common; NULL if neither */
    KeyCoder coder;
    Partitioner hashed;
    uint64_t hot_words[MAX_HOT_KEYS];
    uint32_t hot_count;
    JoinIndex keys; /* only its range of words, and perhaps a Bloom filter */
} Router;

static inline uint32_t router_unmatchable(const Router *router) {
    return router->hashed.count + router->hot_count;
}

/* `build` describes the build side. `depth` gives each level a hash of its own. */
MUST_CHECK Status router_init(Router *router, Query *query, Arena *arena, const JoinSpec *spec,
                              const Schema *build, uint32_t partition_count, int depth, Error *err);

/* Sets apart the keys that a sample shows to have more than `share` of the build rows. */
MUST_CHECK Status router_find_hot_keys(Router *router, Query *query, Arena *arena,
                                       const SpoolPart *build, double share, Error *err);

/* One worker's use of a router for one side. */
typedef struct {
    const Router *router;
    KeyInput input;
    uint32_t *partitions;
    WordRange words;
} Routing;

MUST_CHECK Status routing_create(Arena *arena, const Router *router, Role role,
                                 const Schema *schema, Routing *out, Error *err);
/* Fills `partitions`, and adds the keys to the Bloom filter and the routing's range. */
MUST_CHECK Status routing_build(Routing *routing, const Schema *schema, const Batch *batch,
                                Error *err);
/* Fills `partitions`; the rows that can have no partner get the unmatchable one. */
void routing_probe(Routing *routing, const Batch *batch);
