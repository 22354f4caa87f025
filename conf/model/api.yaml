# Any OpenAI-compatible server: model=api model.url=http://localhost:8000/v1 model.name=NAME
backend: api
