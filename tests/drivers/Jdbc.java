import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.Objects;
import org.postgresql.PGConnection;
import org.postgresql.core.Field;
import org.postgresql.PGResultSetMetaData;

/** Run by check_drivers.py. The driver switches to binary at a statement's sixth execution. */
public class Jdbc {
    static final Object[] VALUES = {
        true, (short) -7, 1 << 30, Long.MIN_VALUE, 0.25f, 0.1, new BigDecimal("-12345.0670"), "점심",
        new byte[] {0, -1}, LocalDate.of(1999, 12, 31), LocalTime.of(1, 2, 3, 4000),
        LocalDateTime.of(1969, 2, 3, 4, 5, 6, 7000),
        OffsetDateTime.of(2024, 2, 29, 0, 0, 0, 0, ZoneOffset.UTC),
    };

    static void check(Object found, Object expected) {
        if (!Objects.deepEquals(found, expected))
            throw new AssertionError("found " + found + ", expected " + expected);
    }

    static void insertValues(Connection db) throws SQLException {
        db.createStatement().execute("CREATE TABLE t (id integer PRIMARY KEY, a boolean, b smallint,"
            + " c integer, d bigint, e real, f double precision, g numeric(12,4), h text, i bytea,"
            + " j date, k time, l timestamp, m timestamptz)");
        var insert = db.prepareStatement("INSERT INTO t VALUES (?" + ", ?".repeat(VALUES.length) + ")");
        for (int id = 0; id < 20; id++) {
            insert.setInt(1, id);
            for (int i = 0; i < VALUES.length; i++) insert.setObject(i + 2, VALUES[i]);
            if (id < 10) check(insert.executeUpdate(), 1);
            else insert.addBatch();
        }
        check(insert.executeBatch().length, 10);
    }

    static void readValues(Connection db) throws SQLException {
        var select = db.prepareStatement("SELECT * FROM t WHERE id = ?");
        int format = Field.TEXT_FORMAT;
        for (int id = 0; id < 20; id++) {
            select.setInt(1, id);
            ResultSet row = select.executeQuery();
            check(row.next(), true);
            for (int i = 0; i < VALUES.length; i++) {
                boolean isBytes = VALUES[i] instanceof byte[];
                check(isBytes ? row.getBytes(i + 2) : row.getObject(i + 2, VALUES[i].getClass()), VALUES[i]);
            }
            format = ((PGResultSetMetaData) row.getMetaData()).getFormat(1);
        }
        check(format, Field.BINARY_FORMAT);
    }

    static void useTransactions(Connection db) throws SQLException {
        check(db.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
        db.setAutoCommit(false);
        var claim = db.prepareStatement("SELECT id FROM t WHERE id <> ALL(?) ORDER BY id FOR UPDATE SKIP LOCKED");
        claim.setArray(1, db.unwrap(PGConnection.class).createArrayOf("int4", new int[] {18, 19}));
        claim.setFetchSize(4);
        int count = 0;
        for (ResultSet rows = claim.executeQuery(); rows.next();) check(rows.getInt(1), count++);
        check(count, 18);
        Savepoint before = db.setSavepoint();
        try {
            db.createStatement().execute("INSERT INTO t (id) VALUES (0)");
            check("no error", "23505");
        } catch (SQLException error) {
            check(error.getSQLState(), "23505");
        }
        db.rollback(before);
        db.setAutoCommit(true);
    }

    static void useKeysAndCopy(Connection db) throws Exception {
        db.createStatement().execute("CREATE TABLE u (id bigint GENERATED ALWAYS AS IDENTITY, v text)");
        var insert = db.prepareStatement("INSERT INTO u (v) VALUES (?)", Statement.RETURN_GENERATED_KEYS);
        insert.setNull(1, Types.VARCHAR);
        insert.executeUpdate();
        ResultSet keys = insert.getGeneratedKeys();
        check(keys.next() && keys.getLong("id") == 1, true);
        var copy = db.unwrap(PGConnection.class).getCopyAPI();
        check(copy.copyIn("COPY u (v) FROM STDIN", new StringReader("x\n")), 1L);
        var out = new StringWriter();
        copy.copyOut("COPY u TO STDOUT", out);
        check(out.toString(), "1\t\\N\n2\tx\n");
    }

    static void timeOut(Connection db) throws SQLException {
        Statement slow = db.createStatement();
        slow.setQueryTimeout(1);
        try {
            slow.execute("SELECT pg_sleep(1000)");
            check("no error", "57014");
        } catch (SQLException error) {
            check(error.getSQLState(), "57014");
        }
    }

    public static void main(String[] arguments) throws Exception {
        String url = "jdbc:postgresql://127.0.0.1:" + System.getenv("PGPORT") + "/tenon";
        try (Connection db = DriverManager.getConnection(url, "tenon", System.getenv("PGPASSWORD"))) {
            check(db.getSchema(), "public");
            insertValues(db);
            readValues(db);
            useTransactions(db);
            useKeysAndCopy(db);
            timeOut(db);
            check(db.isValid(10), true);
        }
        System.out.println("passed");
    }
}
