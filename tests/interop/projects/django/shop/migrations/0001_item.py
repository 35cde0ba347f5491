from django.db import migrations, models


class Migration(migrations.Migration):
    operations = [migrations.CreateModel("Item", [
        ("id", models.AutoField(primary_key=True)), ("name", models.TextField())])]
