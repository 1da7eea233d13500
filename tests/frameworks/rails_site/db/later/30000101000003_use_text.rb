class UseText < ActiveRecord::Migration[6.1]
  def up
    change_column :taggings, :taggable_type, :text
    change_column :labels, :word, :text
  end

  def down
    change_column :taggings, :taggable_type, :string
    change_column :labels, :word, :string, limit: 100
  end
end
