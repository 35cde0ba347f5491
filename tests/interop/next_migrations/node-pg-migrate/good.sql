-- Up Migration
SET LOCAL lock_timeout = '5s';
ALTER TABLE shop_item ADD stock integer NOT NULL DEFAULT 0;
ALTER TABLE shop_item ADD CONSTRAINT price_positive CHECK (price > 0) NOT VALID;

-- Down Migration
ALTER TABLE shop_item DROP CONSTRAINT price_positive, DROP stock;
