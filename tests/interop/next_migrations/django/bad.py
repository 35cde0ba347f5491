"""Django reverses this without complaint, and the prices are gone."""
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_price")]
    operations = [
        migrations.RemoveField("Item", "price"),
        migrations.AddIndex("Item", models.Index(fields=["name"], name="item_name")),
    ]
