-- Up Migration
ALTER TABLE shop_item ADD price integer;

-- Down Migration
ALTER TABLE shop_item DROP price;
