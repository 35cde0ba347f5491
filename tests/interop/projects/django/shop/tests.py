"""Two classes, as Django runs no more processes than that. Each notes the database it had."""
from pathlib import Path

from django.db import connection
from django.test import TestCase

from shop.models import Item


class StoresAnItem:
    def test_an_item_is_stored(self):
        Item.objects.create(name="tea", price=3)
        self.assertEqual(Item.objects.get().price, 3)
        with connection.cursor() as cursor:
            cursor.execute("SELECT current_database()")
            Path(f"{type(self).__name__}.database").write_text(cursor.fetchone()[0])


class First(StoresAnItem, TestCase):
    pass


class Second(StoresAnItem, TestCase):
    pass
