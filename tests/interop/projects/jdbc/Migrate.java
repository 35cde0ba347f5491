import java.sql.DriverManager;
import java.sql.SQLException;

public class Migrate {
    public static void main(String[] args) throws SQLException {
        var env = System.getenv();
        var url = String.format("jdbc:postgresql://%s:%s/%s",
                env.get("PGHOST"), env.get("PGPORT"), env.get("PGDATABASE"));

        try (var db = DriverManager.getConnection(url, env.get("PGUSER"), env.get("PGPASSWORD"));
                var statement = db.createStatement()) {
            statement.execute("CREATE TABLE shop_item"
                    + " (id serial PRIMARY KEY, name text NOT NULL, price integer)");
            statement.execute("INSERT INTO shop_item (name, price) VALUES ('from JDBC', 3)");
        }
    }
}
