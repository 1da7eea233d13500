class WidenColumns < ActiveRecord::Migration[6.1]
  def up = retype(id: :bigint, limit: 100)
  def down = retype(id: :integer, limit: 40)

  private

  def retype(id:, limit:)
    change_column :tags, :id, id
    change_column :tags, :name, :string, limit: limit
    change_table :taggings, bulk: true do |t|
      t.change :tag_id, id
      t.change :taggable_id, id
    end
    change_column :labels, :photo_id, id
    change_column :labels, :word, :string, limit: limit
  end
end
