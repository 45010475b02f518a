import java.math.BigDecimal;
import java.sql.*;
import java.time.LocalDate;
import java.util.*;

public class UseJDBC {
    public static void main(String[] arguments) throws SQLException {
        Map<String, String> env = System.getenv();
        String url = "jdbc:postgresql://" + env.get("PGHOST") + ":" + env.get("PGPORT") + "/" + env.get("PGDATABASE");
        try (Connection conn = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"))) {
            browse(conn.getMetaData());
            query(conn);
        }
    }

    static void browse(DatabaseMetaData m) throws SQLException {
        System.out.println(List.of(m.getDatabaseMajorVersion(), m.getSQLKeywords(), m.getMaxColumnNameLength(), m.getMaxColumnsInIndex()));
        m.getDefaultTransactionIsolation();
        show(m.getSchemas());
        show(m.getTableTypes());
        m.getCatalogs().close();
        for (String schema : List.of("public", "sales", "Odd Name")) {
            show(m.getTables(null, schema, "%", null));
            show(m.getColumns(null, schema, "%", "%"));
            show(m.getUDTs(null, schema, "%", null));
            show(m.getFunctions(null, schema, "%"));
            show(m.getProcedures(null, schema, "%"));
            show(m.getTablePrivileges(null, schema, "%"));
        }
        show(m.getFunctionColumns(null, "public", "top", "%"));
        for (String[] t : new String[][] {{"public", "customers"}, {"sales", "orders"}, {"sales", "lines"}, {"public", "events"}}) {
            show(m.getPrimaryKeys(null, t[0], t[1]));
            show(m.getImportedKeys(null, t[0], t[1]));
            show(m.getExportedKeys(null, t[0], t[1]));
            show(m.getIndexInfo(null, t[0], t[1], false, true), "CARDINALITY", "PAGES");
            show(m.getBestRowIdentifier(null, t[0], t[1], DatabaseMetaData.bestRowSession, true));
            show(m.getColumnPrivileges(null, t[0], t[1], "id"));
        }
        TreeSet<String> types = new TreeSet<>();
        for (ResultSet rows = m.getTypeInfo(); rows.next(); ) {
            types.add(rows.getString("TYPE_NAME") + " " + rows.getInt("DATA_TYPE"));
        }
        System.out.println(types);
    }

    static void query(Connection conn) throws SQLException {
        conn.setAutoCommit(false);
        conn.setReadOnly(true);
        conn.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
        conn.setSchema("public");
        System.out.println(List.of(conn.getSchema(), conn.isValid(30), conn.getTransactionIsolation()));
        // The driver prepares on the server and turns to binary after five runs.
        PreparedStatement s = conn.prepareStatement(
            "SELECT * FROM sales.orders o JOIN customers c ON c.id = customer WHERE o.id = ANY (?) AND total > ? AND placed > ? AND name <> ? AND joined < ? ORDER BY o.id");
        s.setArray(1, conn.createArrayOf("int8", new Long[] {10L, 11L, 12L}));
        s.setBigDecimal(2, new BigDecimal("0.5"));
        s.setObject(3, LocalDate.of(2020, 1, 1));
        s.setString(4, "nobody");
        s.setTimestamp(5, new Timestamp(2_000_000_000_000L));
        s.setFetchSize(2);
        for (int i = 0; i < 7; i++) {
            ResultSet rows = s.executeQuery();
            // These look-ups run while the portal is open.
            ResultSetMetaData m = rows.getMetaData();
            for (int c = 1; i == 0 && c <= m.getColumnCount(); c++) {
                System.out.println(List.of(m.getColumnTypeName(c), m.getColumnType(c), m.getTableName(c), m.isNullable(c), m.isAutoIncrement(c), m.getPrecision(c)));
            }
            show(rows, "photo");
        }
        System.out.println(s.getParameterMetaData().getParameterTypeName(1));
        Savepoint point = conn.setSavepoint();
        try {
            conn.createStatement().executeQuery("SELECT 1 / 0");
        } catch (SQLException e) {
            System.out.println(e.getSQLState());
            conn.rollback(point);
        }
        conn.commit();
    }

    // Rows are sorted, since the driver leaves some of their order open.
    static void show(ResultSet rows, String... omitted) throws SQLException {
        List<String> lines = new ArrayList<>();
        while (rows.next()) {
            List<String> values = new ArrayList<>();
            for (int c = 1; c <= rows.getMetaData().getColumnCount(); c++) {
                if (Arrays.stream(omitted).noneMatch(rows.getMetaData().getColumnLabel(c)::equalsIgnoreCase)) {
                    values.add(rows.getString(c));
                }
            }
            lines.add(values.toString());
        }
        lines.stream().sorted().forEach(System.out::println);
    }
}
