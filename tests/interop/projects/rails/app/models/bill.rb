class Bill < ActiveRecord::Base
  belongs_to :customer
end
