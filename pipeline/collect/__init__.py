"""Pages and a server on which people answer a study's items. Each study declares its own tasks.

Only `server` and `app` need the extra `serve`.
"""
