class CreateShop < ActiveRecord::Migration[6.1]
  def change
    enable_extension "citext"
    enable_extension "pg_buffercache" # not trusted

    create_table :customers do |t|
      t.citext :email, null: false
    end

    create_table :bills do |t|
      t.references :customer, null: false, foreign_key: true
      t.integer :cents, null: false
    end
  end
end
