--! Previous: -
--! Hash: sha1:b6769557ca3e9a8bf68a55706d21070eab870f80

CREATE TABLE shop_item (id serial PRIMARY KEY, name text NOT NULL);
