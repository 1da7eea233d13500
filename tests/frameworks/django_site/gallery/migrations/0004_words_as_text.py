from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = (("gallery", "0003_wider_columns"),)
    operations = (migrations.AlterField("Label", "word", models.TextField(db_index=True)),)
