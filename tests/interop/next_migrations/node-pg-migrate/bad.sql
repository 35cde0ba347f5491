-- Up Migration
ALTER TABLE shop_item ADD slug text;
UPDATE shop_item SET slug = lower(name);
ALTER TABLE shop_item RENAME name TO title;

-- Down Migration
ALTER TABLE shop_item RENAME title TO name;
ALTER TABLE shop_item DROP slug;
