class Photo < ActiveRecord::Base
  acts_as_taggable
end
