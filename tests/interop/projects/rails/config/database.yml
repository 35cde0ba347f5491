development:
  adapter: postgresql
  database: shop_development

test:
  adapter: postgresql
  database: shop_test
