require "test_helper"

class BillTest < ActiveSupport::TestCase
  test "fixtures are loaded" do
    assert_equal 750, customers(:ann).bills.sum(:cents)
  end

  test "the foreign key holds again" do
    assert_raises(ActiveRecord::InvalidForeignKey) { customers(:ann).delete }
  end

  test "the extensions are in each test database" do
    assert_equal customers(:ann), Customer.find_by(email: "ann@EXAMPLE.com")
    assert Bill.connection.extension_enabled?("pg_buffercache")
  end
end
