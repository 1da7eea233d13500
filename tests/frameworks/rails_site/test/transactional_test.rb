require "test_helper"

# The worker sees nothing of these tests, so they refresh.
class TransactionalTest < ActiveSupport::TestCase
  setup { refresh }

  test "models that share an id stay apart" do
    assert_equal [["dusk", 1]], similar(Photo, "sunset")
    assert_equal [["retire", 1]], similar(Post, "sunset")
    assert_empty similar(Post, "dusk")
  end

  test "an id gives ids" do
    assert_equal [[tags(:dusk).id, 1]], similar(Photo, tags(:sunset).id)
  end

  test "a new tag list needs no rebuild" do
    photos(:second).update!(tag_list: "evening, beach")
    assert_includes %w[delta recalculate], refresh
    assert_equal [["evening", 1]], similar(Photo, "sunset")
  end

  test "a renamed tag shows with no work" do
    tags(:dusk).update!(name: "twilight")
    assert_equal [["twilight", 1]], similar(Photo, "sunset")
    assert_equal "none", refresh
  end

  test "a destroyed photo leaves the post of its id" do
    photos(:second).destroy!
    refresh
    assert_empty similar(Photo, "sunset")
    assert_equal [["retire", 1]], similar(Post, "sunset")
  end
end
