# The host and the role come from the PG* variables.
development:
  adapter: postgresql
  database: gallery_development
  template: with_tagsim
test:
  adapter: postgresql
  database: gallery_test
