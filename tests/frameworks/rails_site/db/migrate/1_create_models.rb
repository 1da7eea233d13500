class CreateModels < ActiveRecord::Migration[6.1]
  def change
    create_table :photos
    create_table :posts
    create_table :labels do |t|
      t.integer :photo_id, index: true
      t.string :word, limit: 40
    end
  end
end
