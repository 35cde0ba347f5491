CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL, price integer);
COPY shop_item (name, price) FROM stdin;
from psql	3
\.
