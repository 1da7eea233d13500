INSTALLED_APPS = ["django.contrib.contenttypes", "taggit", "gallery"]
# The host and the role come from the PG* variables.
DATABASES = {
    "default": {"ENGINE": "django.db.backends.postgresql", "NAME": "gallery", "TEST": {"TEMPLATE": "with_tagsim"}}
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TEST_RUNNER = "runner.Runner"
