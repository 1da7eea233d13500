# Tags without the gem.
class Label < ActiveRecord::Base
end
