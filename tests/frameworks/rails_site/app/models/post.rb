class Post < ActiveRecord::Base
  acts_as_taggable
end
