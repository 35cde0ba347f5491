from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("shop", "0002_price")]
    operations = [
        migrations.RunSQL("SET LOCAL lock_timeout = '5s'", migrations.RunSQL.noop),
        migrations.AddField("Item", "stock", models.IntegerField(null=True)),
        migrations.CreateModel("Review", [
            ("id", models.AutoField(primary_key=True)),
            ("item", models.ForeignKey("Item", models.CASCADE))]),
    ]
