ALTER TABLE shop_item ADD COLUMN IF NOT EXISTS price integer;
