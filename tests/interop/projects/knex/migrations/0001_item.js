export const up = (knex) =>
  knex.schema.createTable("shop_item", (table) => {
    table.increments();
    table.text("name").notNullable();
    table.integer("price");
  });

export const down = (knex) => knex.schema.dropTable("shop_item");
