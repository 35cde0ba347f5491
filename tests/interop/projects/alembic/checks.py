import os
import unittest

from sqlalchemy import create_engine, text


class Items(unittest.TestCase):
    def test_the_table_is_there(self):
        with create_engine(os.environ["DATABASE_URL"]).begin() as db:
            insert = text("INSERT INTO shop_item (name, price) VALUES ('tea', 3) RETURNING price")
            self.assertEqual(db.execute(insert).scalar(), 3)
