"""Pages and a server on which people answer a study's items. Each study declares its own tasks.

Studies import only `tasks` and `pictures`, which do not need the extra `serve`.
"""
