class Customer < ActiveRecord::Base
  has_many :bills
end
