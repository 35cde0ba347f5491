ENV["RAILS_ENV"] ||= "test"
require_relative "../config/environment"
require "rails/test_help"

class ActiveSupport::TestCase
  parallelize(workers: 2)
  fixtures :all

  parallelize_setup do |worker|
    File.write(Rails.root.join("#{worker}.database"), ActiveRecord::Base.connection.current_database)
  end
end
