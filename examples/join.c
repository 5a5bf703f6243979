/* Runs a join through the C API. From this folder, after `make`:
 *     cc join.c -I../include -L../build -ltenon -o join && LD_LIBRARY_PATH=../build ./join */
#include <stdio.h>
#include <string.h>
#include <tenon.h>

static const char SQL[] = "SELECT c.name, count(*) FROM 'orders.csv' o "
                          "JOIN 'customers.csv' c USING (customer_id) "
                          "WHERE o.ordered_on >= :since GROUP BY c.name ORDER BY c.name";

static tenon_status print_rows(tenon_result *result, tenon_error *error) {
    for (;;) {
        size_t count, length;
        if (tenon_next(result, &count, error) != TENON_OK) return TENON_FAILED;
        if (count == 0) return TENON_OK;
        const int64_t *orders = tenon_values(result, 1);
        for (size_t row = 0; row < count; row++) {
            const char *name = tenon_bytes(result, 0, row, &length);
            printf("%.*s: %lld\n", (int)length, name ? name : "", (long long)orders[row]);
        }
    }
}

int main(void) {
    tenon_database *database = NULL;
    tenon_connection *connection = NULL;
    tenon_statement *statement = NULL;
    tenon_result *result = NULL;
    tenon_error error;
    bool failed = tenon_open(&database, &error) || tenon_connect(database, &connection, &error) ||
                  tenon_prepare(connection, SQL, strlen(SQL), &statement, NULL, &error) ||
                  tenon_bind_text(statement, 1, "2025-03-07", 10, &error) ||
                  tenon_execute(statement, TENON_TYPED, &result, &error) ||
                  print_rows(result, &error);
    if (failed) fprintf(stderr, "%s: %s\n", error.state, error.message);
    tenon_close_result(result);
    tenon_close_statement(statement);
    tenon_disconnect(connection);
    tenon_close(database);
    return failed;
}
