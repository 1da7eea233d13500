ENV["RAILS_ENV"] = "test"
require_relative "../config/environment"
require "rails/test_help"

class ActiveSupport::TestCase
  fixtures :all

  def db = ActiveRecord::Base.connection
  def rows(sql, *values) = db.select_rows(ActiveRecord::Base.sanitize_sql([sql, *values]))
  def refresh = db.select_value("SELECT strategy FROM tagsim.refresh('tag_cosines')")
  def similar(model, tag) = rows("SELECT * FROM tagsim.similar_tags('tag_cosines', ?, scope => ?)", tag, model.name)

  def wait_for_worker
    deadline = 30.seconds.from_now
    until (behind = rows("SELECT state, last_error FROM tagsim.spaces WHERE state <> 'current'")).empty?
      flunk "the worker has not caught up: #{behind}" if deadline.past?
      sleep 0.02
    end
  end
end
