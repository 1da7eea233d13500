require "rails"
require "active_record/railtie"
require "rails/test_unit/railtie"
require "acts-as-taggable-on"

module Gallery
  class Application < Rails::Application
    config.load_defaults 6.1
    config.root = File.expand_path("..", __dir__)
    config.eager_load = false
    config.active_record.schema_format = :sql
  end
end
