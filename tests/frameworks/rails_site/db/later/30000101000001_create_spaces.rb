class CreateSpaces < ActiveRecord::Migration[6.1]
  def up
    # An older application's types, for the later migrations to widen.
    change_column :tags, :id, :integer
    change_column :taggings, :tag_id, :integer
    change_column :taggings, :taggable_id, :integer
    change_column :tags, :name, :string, limit: 40

    enable_extension "tagsim"
    execute <<~SQL
      SELECT tagsim.create_space('tag_cosines', 'taggings', 'taggable_id', 'tag_id', min_count => 1,
        scope_column => 'taggable_type', names => 'tags', names_key => 'id', names_column => 'name');
      SELECT tagsim.create_space('label_cosines', 'labels', 'photo_id', 'word', min_count => 1);
    SQL
  end

  def down
    execute "SELECT tagsim.drop_space('tag_cosines'), tagsim.drop_space('label_cosines')"
  end
end
