import os
from pathlib import Path
from urllib.parse import unquote, urlsplit

if Path(".env").exists():
    os.environ.update(line.split("=", 1) for line in Path(".env").read_text().split())
url = urlsplit(os.environ["DATABASE_URL"])

SECRET_KEY = "only for tests"
USE_TZ = True
INSTALLED_APPS = ["django.contrib.contenttypes", "django.contrib.auth", "shop"]
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
DATABASES = {"default": {
    "ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], "HOST": url.hostname,
    "PORT": url.port, "USER": url.username, "PASSWORD": unquote(url.password)}}
