import assert from "node:assert";
import { env } from "node:process";
import test from "node:test";
import pg from "pg";

test("the table is there, and empty", async () => {
  const pool = new pg.Pool({ connectionString: env.DATABASE_URL });
  const { rows } = await pool.query("INSERT INTO shop_item (name, price) VALUES ('tea', 3) RETURNING id");
  await pool.end();
  assert.deepEqual(rows, [{ id: 1 }]);
});
