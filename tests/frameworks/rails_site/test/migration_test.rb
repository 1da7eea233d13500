require "test_helper"

class MigrationTest < ActiveSupport::TestCase
  SPACES, WIDER, TEXT = 30000101000001, 30000101000002, 30000101000003

  self.use_transactional_tests = false
  setup { ActiveRecord::Migration.verbose = false }
  teardown { migrate TEXT }

  def migrate(version)
    db.migration_context.migrate(version)
    ActiveRecord::Base.descendants.each(&:reset_column_information)
  end

  def assert_reporter_reads
    db.transaction do
      db.execute "SET LOCAL ROLE reporter"
      assert_equal [["dusk", 1]], similar(Photo, "sunset")
      assert_equal [["dog"]], rows("SELECT similar_tag FROM label_cosines WHERE tag = 'cat'")
    end
  end

  test "new types keep the answers, options and grants" do
    wait_for_worker
    db.execute "GRANT SELECT ON tag_cosines, label_cosines, tags TO reporter"
    [SPACES, WIDER, TEXT].each do |version|
      migrate version
      assert_reporter_reads
      wait_for_worker
      assert_reporter_reads
    end
    assert_equal [[1], [1]], rows("SELECT min_count FROM tagsim.spaces")

    big, name, word = 2**40, "x" * 100, "x" * 300
    ActsAsTaggableOn::Tag.create!(id: big, name: name)
    Photo.create!(id: big, tag_list: ["beach", name])
    Label.create!([{ photo_id: big, word: "pet" }, { photo_id: big, word: word }])
    wait_for_worker
    assert_equal [["dusk", 1], [name, 1]], similar(Photo, "sunset")
    assert_equal [["dog"], [word]], rows("SELECT similar_tag FROM label_cosines WHERE tag = 'cat' ORDER BY rank")
    assert_empty rows("SELECT problem FROM tagsim.spaces, tagsim.verify(space)")
  end

  test "the reverse leaves nothing" do
    db.migration_context.rollback(3)
    assert_empty rows("SELECT space::text FROM tagsim.spaces")
    assert_empty rows("SELECT tgname FROM pg_trigger WHERE NOT tgisinternal")
  end
end
