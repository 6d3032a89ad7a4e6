pytest_plugins = ["tests.services.docker"]
