-- Up Migration
CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL);

-- Down Migration
DROP TABLE shop_item;
