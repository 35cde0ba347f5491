"""A test that reaches its own server, which reaches the database. It runs only when named."""
from urllib.request import urlopen

from django.http import HttpResponse
from django.test import LiveServerTestCase, override_settings
from django.urls import path

from shop.models import Item

urlpatterns = [path("", lambda request: HttpResponse(Item.objects.get().name))]


@override_settings(ROOT_URLCONF=__name__, STATIC_URL="/static/", MEDIA_URL="/media/")
class Live(LiveServerTestCase):
    def test_the_page_shows_the_item(self):
        Item.objects.create(name="tea")
        with urlopen(self.live_server_url) as page:
            self.assertEqual(page.read(), b"tea")
