#include "base/suggest.h"

enum { MAX_NAME_BYTES = 96 };

static int fold(char letter) { return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter; }

/* Edits that turn one name into the other; swapping two neighbours counts as one. */
static int edit_distance(const char *a, int a_length, const char *b, int b_length) {
    int rows[3][MAX_NAME_BYTES + 1];
    for (int j = 0; j <= b_length; j++) rows[0][j] = j;
    for (int i = 1; i <= a_length; i++) {
        int *row = rows[i % 3];
        const int *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (int j = 1; j <= b_length; j++) {
            int best = above[j - 1] + (fold(a[i - 1]) != fold(b[j - 1]));
            best = MIN(best, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) &&
                fold(a[i - 2]) == fold(b[j - 1]))
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = best;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *known) {
    int typed_length = (int)strnlen(suggestion->typed, MAX_NAME_BYTES);
    int known_length = (int)strnlen(known, MAX_NAME_BYTES);
    int distance = edit_distance(suggestion->typed, typed_length, known, known_length);
    if (2 * distance > MAX(typed_length, known_length)) return;
    if (suggestion->nearest && distance >= suggestion->distance) return;
    suggestion->nearest = known;
    suggestion->distance = distance;
}
