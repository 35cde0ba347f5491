CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL, price integer);
