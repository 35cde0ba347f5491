import { env } from "node:process";
import pg from "pg";
import { expect, test } from "vitest";

import { TEA } from "../prices/index.js";

test("an item is stored", async () => {
  const db = new pg.Client(env.DATABASE_URL);

  await db.connect();
  await db.query("CREATE TABLE shop_item (id serial PRIMARY KEY, name text, price integer)");
  const added = await db.query("INSERT INTO shop_item VALUES (1, 'from vitest', $1)", [TEA]);

  await db.end();
  expect(added.rowCount).toBe(1);
});
